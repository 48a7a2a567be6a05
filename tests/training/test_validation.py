"""Runs that share their validation instances score the baseline once."""

import csv
from unittest import mock

import graphsched
from graphsched.training import validation


def test_the_baseline_s_score_is_reused_only_for_the_same_instances(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "_baseline_scores", {})
    original = validation.Validator._score_of_baseline

    def baseline_of(name, **changes):
        recipe = {"sizes": ["4x3"], "ppo": {"instances": 2}, "validation": {"instances": 3}} | changes
        graphsched.train("jobshop", out=tmp_path / name, updates=1, **recipe)
        (row,) = csv.DictReader((tmp_path / name / "metrics.csv").read_text().splitlines())
        return row["baseline"]

    with mock.patch.object(
        validation.Validator, "_score_of_baseline", autospec=True, side_effect=original
    ) as scoring:
        first = baseline_of("first")
        assert baseline_of("another-seed", seed=1) == first
        assert scoring.call_count == 1
        assert baseline_of("size", sizes=["5x3"]) != first
        assert baseline_of("generator", generator={"flexible": 1}) != first
        assert baseline_of("count", validation={"instances": 2}) != first
