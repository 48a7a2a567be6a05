"""The Gantt chart of tasks that share a VM."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from graphsched.problems.workflow import Placement, Schedule
from graphsched.problems.workflow.instance import Progress
from graphsched.problems.workflow.plot import plot
from tests.problems.workflow.cases import make_instance


def test_bars_fill_the_vm_by_their_cores_without_overlap_and_the_past_is_marked():
    # All 4 cores are busy from 2 to 30 s. When t3 starts, the two free lanes are not adjacent.
    cores, spans_s = [1, 2, 1, 2], [(0, 10), (1, 30), (2, 10), (10, 30)]
    instance = make_instance([10, 29, 8, 20])
    instance = replace(
        instance,
        workflow=replace(instance.workflow, cores=np.array(cores)),
        cluster=replace(instance.cluster, vms=(replace(instance.cluster.vms[0], cores=4),)),
        progress=Progress(5.0, np.array([0, 0, 0, -1]), np.array([0, 1, 2, np.nan]), np.full(4, np.nan)),
    )
    figure = Figure()
    plot(
        instance, Schedule(tuple(Placement(f"t{at}", "v0", *span) for at, span in enumerate(spans_s))), figure
    )
    (bars,) = figure.axes[1].collections
    boxes = [path.get_extents() for path in bars.get_paths()]
    lane = min(box.height for box in boxes)
    assert [box.height / lane for box in boxes] == pytest.approx([1, 2, 1, 1, 1])
    shrunk = [box.padded(-1e-3) for box in boxes]
    assert [box.count_overlaps(shrunk) for box in shrunk] == [1] * 5
    is_grey = [red == green == blue for red, green, blue, _ in bars.get_facecolors()]
    assert is_grey == [True, True, True, False, False]
    assert [line.get_xdata()[0] for line in figure.axes[1].lines] == [5]
