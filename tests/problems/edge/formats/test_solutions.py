"""Trace files."""

from dataclasses import replace

import numpy as np
import pytest

import graphsched


@pytest.mark.parametrize("name", ["trace.json", "trace.csv"])
def test_a_trace_file_gives_the_same_report(name, tmp_path):
    result = graphsched.solve("edge", method="shortest-queue", horizon=400)
    assert np.isnan(result.solution.start).any() and (result.solution.end > 400).any()
    result.save(tmp_path / name)
    report = graphsched.check("edge", None, tmp_path / name, horizon=400)
    assert report.feasible and report.metrics == result.metrics
    rounded = {column: getattr(result.solution, column).round(5) for column in ("generated", "start", "end")}
    assert graphsched.check("edge", None, replace(result.solution, **rounded), horizon=400).feasible


def test_a_trace_that_a_spreadsheet_saved_again(write):
    # Ten digits leave three decimals of these times, and the server's name has become a number.
    start = 1e6 + 1 / 3
    keys = {"users": 1, "min_wait": 1, "max_wait": 2, "first_decisions": [start - 1], "horizon": start + 1}
    scenario = graphsched.read("edge", {**keys, "servers": [{"name": "01", "batch_time": [1 / 3]}]})
    trace = "user,server,generated,start,end\n0,1,1000000.333,1000000.333,{}\n"
    with pytest.warns(graphsched.InputWarning, match="'1' is read as '01'"):
        assert graphsched.check("edge", scenario, write("a.csv", trace.format(1000000.667))).feasible
        assert not graphsched.check("edge", scenario, write("a.csv", trace.format(1000000.677))).feasible
