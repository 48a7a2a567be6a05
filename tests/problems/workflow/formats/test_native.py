"""Our own instance file: what is written is read back, and only keys with a value are written."""

from dataclasses import replace

import numpy as np
import pytest

import graphsched
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.formats.native import write_native
from graphsched.problems.workflow.instance import Delivery, Progress, Reservation
from tests.problems.workflow.cases import make_instance

PLAIN = make_instance([10, 20], edges=[(0, 1, 5)], vms=[(0, 1.0, 4.0)])
AS_RELEASED = (
    '{"format": 1, "problem": "workflow", "goal": {"carbon_weight": 0.5, "objective": "carbon", '
    '"insertion": true, "idle_energy": false}, "bandwidth_mbps": 8.0, "hosts": [{"name": "h0", "mips": 1.0, '
    '"idle_watts": 900000.0, "peak_watts": 4500000.0, "times_s": [0.0, 3600.0], "g_per_kwh": [100.0], '
    '"repeats": true}], "vms": [{"name": "v0", "host": "h0", "mips": 1.0, "memory_mb": 4.0}], "tasks": '
    '[{"id": "t0", "work_mi": 10.0, "memory_mb": 0.0, "arrival_s": 0.0}, {"id": "t1", "work_mi": 20.0, '
    '"memory_mb": 0.0, "arrival_s": 0.0}], "edges": [{"parent": "t0", "child": "t1", "bytes": 5000000.0}]}\n'
)
FULL = replace(
    PLAIN,
    workflow=replace(PLAIN.workflow, cores=np.array([1, 3]), runtime_cv=np.array([np.nan, 0.25])),
    cluster=replace(
        PLAIN.cluster,
        hosts=(replace(PLAIN.cluster.hosts[0], actual_curve=Curve.hourly([50, 70])),),
        vms=(replace(PLAIN.cluster.vms[0], cores=4),),
    ),
    progress=Progress(9.0, np.array([0, -1]), np.array([2.0, np.nan]), np.full(2, np.nan)),
    reservations=(Reservation(0, 7.0, 2, 1.5),),
    deliveries=(Delivery(1, 0, 3.0, 4.0),),
)


@pytest.fixture
def full_file(tmp_path):
    write_native(FULL, tmp_path / "full.json")
    return tmp_path / "full.json"


def test_an_instance_without_the_additions_is_written_as_released(tmp_path):
    write_native(PLAIN, tmp_path / "plain.json")
    assert (tmp_path / "plain.json").read_text() == AS_RELEASED


def test_the_additions_are_read_back_and_outlast_other_options(full_file):
    read = graphsched.read("workflow", graphsched.read("workflow", full_file), carbon_weight=1)
    assert (read.task_cores.tolist(), read.vm_cores.tolist()) == ([1, 3], [4])
    np.testing.assert_equal(read.workflow.runtime_cv, [np.nan, 0.25])
    assert read.cluster.hosts[0].actual_curve.values.tolist() == [50, 70]
    assert (read.reservations, read.deliveries) == (FULL.reservations, FULL.deliveries)
    np.testing.assert_equal(vars(read.progress), vars(FULL.progress))


def test_what_is_under_way_must_refer_to_the_files_own_vms(full_file, one_vm, write):
    with pytest.raises(graphsched.InputError, match="takes no --cluster"):
        graphsched.read("workflow", full_file, cluster=one_vm)
    with pytest.raises(graphsched.InputError, match=r"progress.*unknown VM 'v9'"):
        graphsched.read(
            "workflow", write("bad.json", full_file.read_text().replace('"vm": "v0"', '"vm": "v9"'))
        )
