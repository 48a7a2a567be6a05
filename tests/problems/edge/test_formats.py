import csv
import math

import numpy as np
import pytest

import graphsched
from graphsched import InputError, InputWarning

HEAD = "users = 3\nmax_wait = 10\nhorizon = 50\n"


def table_of(path, unit="ms", **keys):
    data = {
        "users": 1,
        "max_wait": 5,
        "horizon": 9,
        "time_unit": unit,
        "servers": [{"batch_time": path, **keys}],
    }
    return graphsched.read("edge", data).servers[0].batch_time


def test_every_real_latency_table_reads_to_its_first_row(data):
    firsts = {
        path.name: table_of(path)[0] for path in [*data.glob("nvidia_dle/*.csv"), *data.glob("nexus/*.txt")]
    }
    assert firsts == pytest.approx(
        {
            "gpunet_175ms_fp16_A100.csv": 1.47,
            "gpunet_175ms_fp16_V100.csv": 2.22,
            "resnet50_pytorch_amp_T4.csv": 12.96,
            "resnet50_pytorch_fp32_T4.csv": 10.7,
            "resnet50_trt_fp16_A100.csv": 2.128,
            "resnet50_trt_fp16_A40.csv": 2.031,
            "resnet50_trt_fp16_T4.csv": 3.003,
            "resnet50_trt_fp16_V100.csv": 2.838,
            "caffe_vgg16_1.txt": 6.2774,
            "caffe_vgg_face_1.txt": 6.3527,
            "caffe_vgg_s_1.txt": 3.0695,
            "darknet_yolo9000_1.txt": 21.6757,
        }
    )
    assert table_of(data / "nexus/caffe_vgg_s_1.txt")[-2:] == pytest.approx([469.394, 448.265])


def test_interpolation_gives_the_tables_of_the_scenarios(data):
    server = graphsched.read("edge", data / "scenarios/heavy_200x6.toml").servers[0]
    read = table_of(data / "nvidia_dle/resnet50_trt_fp16_A100.csv", max_batch=32)
    assert read == pytest.approx(server.batch_time, abs=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "batch,latency (ms)\n4,5\n1,2\n2,2.5\n",
        "GPU 0\n\nBatch Size;p99 latency;Avg Latency [µs]\n1;9;2000,0\n2;9;2500,0\n4;9;5000,0\n",
        "batch_size,mean_latency_s,latency_per_image_s\n1,0.002,1\n2,0.0025,1\n4,0.005,1\n",
        "BS\tTime\n1\t2 ms\n2\t2500us\n4\t0.005 seconds\n2\t2.5ms\n",
        "batch,latency\n1,2\n2,2.5\n4,5\nMeasured on an idle machine\n",
    ],
)
def test_units_order_and_layout_do_not_change_a_table(text, write):
    assert table_of(write("t.csv", text)) == pytest.approx([2, 2.5, 3.75, 5])
    assert table_of(write("t.csv", text), "s", **{"latency_unit": "ms"} if "idle" in text else {})[0] == 0.002


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("batch,latency\n1,2\n4,5\n", {"max_batch": 8}, "never extrapolated"),
        ("batch,latency\n2,2\n4,5\n", {}, "batches of 2 to 4, but 1 to 4"),
        ("batch,latency\n1,2\n2,0\n", {}, "line 3.*must be positive"),
        ("batch,latency\n1,2\n2,\n4,5\n", {}, "line 3.*is empty"),
        ("batch,latency\n1,2\nx\n4,5\n", {}, "line 3"),
        ("batch,latency\n1,2\n1.5,3\n", {}, "line 3.*whole number"),
        ("batch,latency\n1,2\n1,3\n", {}, "line 3.*two latencies"),
        ("batch,latency\n1,2 us\n2,3\n", {}, "line 3.*no unit"),
        ("batch,latency\n1,2 min\n", {}, "line 2.*not a number"),
        ("batch,latency (us)\n1,2\n", {"latency_unit": "ms"}, "in us, but latency_unit"),
        ("batch,fp16 latency,fp32 latency\n1,2,3\n", {}, "several columns.*latency_column"),
        ("batch,p99 latency\n1,2\n", {}, "no column.*latency_column"),
        ("batch,p99 latency\n1,2\n", {"latency_column": "p98 latency"}, "did you mean 'p99 latency'"),
    ],
)
def test_a_bad_latency_table_is_refused(text, keys, cause, write):
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        table_of(write("t.csv", text), **keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "[[servers]]\nbatch_time = [2]\nreaches = [0, 2]", "user 1 reaches no server"),
        (HEAD + "[[servers]]\nbatch_time = [2]\nreaches = [0, 3]", "reaches user 3"),
        (HEAD + "[[servers]]\nname = 'a'\nbatch_time = [2, 0]", "server 'a'.*batch of 2 takes 0"),
        (HEAD + "[[servers]]\nname = 'a'\nbatch_time = [2, 3]\nmax_queue = 1", "'a'.*max_queue 1 is below"),
        (HEAD + "[[servers]]\nbatch_time = [2, nan]", r"servers\[0\].batch_time\[1\].*finite"),
        (HEAD + "min_wait = nan\n[[servers]]\nbatch_time = [2]", "min_wait"),
        (HEAD + "min_wait = 11\n[[servers]]\nbatch_time = [2]", "max_wait.*below min_wait"),
        (HEAD + "warmup = 50\n[[servers]]\nbatch_time = [2]", "horizon.*not after warmup"),
        (HEAD + "first_decisions = [1]\n[[servers]]\nbatch_time = [2]", "1 times for 3 users"),
        (HEAD + "[[servers]]\nbatch_times = [2]", "did you mean 'batch_time'"),
        (HEAD + "[[servers]]\nname = 'a'", "'a'.*needs one batch_time"),
        (HEAD + "[[servers]]\nname = 'a'\nbatch_time = [2]\n" * 2, "2 servers are named 'a'"),
        ("format = 2\n" + HEAD, "upgrade"),
    ],
)
def test_a_bad_scenario_is_refused_by_name(text, cause, write):
    with pytest.raises(InputError, match=f"s.toml.*{cause}"):
        graphsched.read("edge", write("s.toml", text))


def covered(write, coverage, servers="[[servers]]\nname = 'gpu'\nbatch_time = [2]"):
    """A thousandth of a degree is 111 m of latitude, and 56 m of longitude at 60 degrees."""
    write("sites.csv", "id,lat,lon\nn,60.001,10\ns,59.999,10\n")
    write("users.csv", "Longitude;Latitude\n10;60\n10,002;60,001\n10,004;59,999\n")
    head = "max_wait = 9\nhorizon = 50\n[coverage]\nsites = 'sites.csv'\nusers = 'users.csv'"
    return graphsched.read("edge", write("s.toml", f"{head}\n{coverage}\n{servers}"))


def test_coverage_comes_from_coordinates_and_a_radius(write):
    found = covered(write, "radius_m = 230")
    assert {s.name: s.reaches.tolist() for s in found.servers} == {"gpu-n": [0, 1], "gpu-s": [0, 2]}
    with pytest.raises(InputError, match=r"users.csv: line 4: user 2 reaches no server.* 222 m"):
        covered(write, "radius_m = 115")
    with pytest.warns(InputWarning, match="left out 1"):
        found = covered(
            write, "radius_m = 115\ndrop_unreachable = true", "[[servers]]\nsite = 'n'\nbatch_time = 2"
        )
    assert found.users == 2 and [s.name for s in found.servers] == ["site-n"]
    with pytest.raises(InputError, match="unknown site 'e'"):
        covered(write, "radius_m = 230", "[[servers]]\nsite = 'e'\nbatch_time = 2")


def test_real_coverage_agrees_with_a_flat_map(data):
    paths = {"sites": data / "eua/site-optus-melbCBD.csv", "users": data / "eua/users-melbcbd-generated.csv"}
    keys = {
        "max_wait": 9,
        "horizon": 50,
        "coverage": {**paths, "radius_m": 200},
        "servers": [{"batch_time": 2}],
    }
    reach = graphsched.read("edge", keys).reach
    sites, users = (
        np.array(
            [row[first : first + 2] for row in list(csv.reader(path.read_text().splitlines()))[1:]], float
        )
        for path, first in zip(paths.values(), (1, 0), strict=True)
    )
    flat_m = np.linalg.norm((users[:, None] - sites) * [1, math.cos(math.radians(37.81))], axis=2) * 111_195
    assert reach.shape == (816, 125) and reach[flat_m < 199.5].all() and not reach[flat_m > 200.5].any()


def test_given_times_survive_a_file(tmp_path):
    keys = {"users": 2, "max_wait": 9, "horizon": 50, "first_decisions": [0, 4]}
    instance = graphsched.read("edge", keys | {"servers": [{"batch_time": [2], "service_times": [1, 7]}]})
    path = graphsched.core.get_problem("edge").write(instance, tmp_path / "s")
    result = graphsched.solve("edge", path, method="random")
    assert result.solution.end[:3].tolist() == [2, 10, 11] and result.metrics["lower_bound"] is None
