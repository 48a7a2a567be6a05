"""Latency tables, real and invented."""

import pytest

import graphsched
from graphsched import InputError, InputWarning


def batch_times_of(path, unit="ms", **keys):
    """The batch times of a server that has this latency table, and these other keys."""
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
        path.name: batch_times_of(path)[0]
        for path in [*data.glob("nvidia_dle/*.csv"), *data.glob("nexus/*.txt")]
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
    assert batch_times_of(data / "nexus/caffe_vgg_s_1.txt")[-2:] == pytest.approx([469.394, 448.265])


PERF_ANALYZER = "Batch Size,Concurrency,Inferences/Second,Client Send,Server Queue,p99 latency,Avg latency\n"


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (PERF_ANALYZER + "1,1,250,40,30,4300,4000\n2,1,400,45,30,5400,5000\n", {}),
        (PERF_ANALYZER + "1,8,2000,40,30,4000,1\n2,8,3200,45,30,5000,1\n", {"latency_column": "p99 latency"}),
        (PERF_ANALYZER + "1,1,250,0.04,0.03,4.3,4\n2,1,400,0.04,0.03,5.4,5\n", {}),  # Converted by hand.
        ("batch,Server Queue,Avg latency\n1,30,4000\n2,30,5000\n", {}),
        ("batch,images/s,latency\n1,250,0.004\n2,400,0.005\n", {}),
        ("batch,latency,unit,note\n1,4000,usec,a\n2,5,ms,b\n", {}),
    ],
)
def test_the_unit_is_found_where_the_header_has_none(text, keys, write):
    with pytest.warns(InputWarning, match="not read") as said:
        assert batch_times_of(write("t.csv", text), **keys) == pytest.approx([4, 5])
    assert len(said) == 1


def test_an_assumed_unit_is_stated(write):
    with pytest.warns(InputWarning, match="names no unit, so ms is assumed; set latency_unit"):
        assert batch_times_of(write("t.csv", "batch,latency\n1,4\n")) == [4]


def test_interpolation_gives_the_tables_of_the_scenarios(data):
    server = graphsched.read("edge", data / "scenarios/heavy_200x6.toml").servers[0]
    read = batch_times_of(data / "nvidia_dle/resnet50_trt_fp16_A100.csv", max_batch=32)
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
    assert batch_times_of(write("t.csv", text)) == pytest.approx([2, 2.5, 3.75, 5])
    assert (
        batch_times_of(write("t.csv", text), "s", **{"latency_unit": "ms"} if "idle" in text else {})[0]
        == 0.002
    )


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
        ("batch,latency (cycles)\n1,2\n", {}, "'cycles' is not a unit"),
        ("batch,fp16 latency,fp32 latency\n1,2,3\n", {}, "several columns.*latency_column"),
        ("batch,p99 latency\n1,2\n", {}, "no column.*latency_column"),
        ("batch,p99 latency\n1,2\n", {"latency_column": "p98 latency"}, "did you mean 'p99 latency'"),
    ],
)
def test_a_bad_latency_table_is_refused(text, keys, cause, write):
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        batch_times_of(write("t.csv", text), **keys)
