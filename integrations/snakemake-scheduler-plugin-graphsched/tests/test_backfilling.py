"""EASY backfilling, on cases worked by hand."""

import math

import pytest
from snakemake_scheduler_plugin_graphsched.backfilling import Queued, backfill
from snakemake_scheduler_plugin_graphsched.tasks import Busy


def job(name, cores, runtime_s, held_until_s=-math.inf, **needs):
    return Queued(name, {"_cores": cores, **needs}, runtime_s, held_until_s)


def test_jobs_start_in_order_while_every_resource_lasts():
    queue = [job("a", 1, 5, gpu=1), job("b", 1, 5, gpu=1), job("c", 2, 5), job("d", 2, 5), job("e", 1, 5)]
    assert backfill(queue, [], {"_cores": 4, "gpu": 1}, 0) == ["a", "c", "e"]


@pytest.mark.parametrize(
    ("wide_cores", "expected"),
    [
        (6, ["short"]),  # It starts at 20 s, and takes all.
        (5, ["long", "short"]),  # It starts at 20 s, and leaves one core.
        (4, ["short"]),  # It starts at 10 s, beside the job that ends at 20 s.
    ],
)
def test_a_job_passes_a_blocked_one_only_if_that_is_not_delayed(wide_cores, expected):
    running = [Busy({"_cores": 1}, 10), Busy({"_cores": 2}, 20)]
    queue = [job("wide", wide_cores, 5), job("long", 1, 21), job("longer", 1, 30), job("short", 1, 10)]
    assert backfill(queue, running, {"_cores": 6}, 0) == expected


def test_no_core_is_kept_free_for_an_unknown_end():
    queue = [job("wide", 2, 5), job("long", 1, 1000)]
    assert backfill(queue, [Busy({"_cores": 1}, math.inf)], {"_cores": 2}, 0) == ["long"]


def test_a_held_job_keeps_its_cores_from_the_end_of_its_hold():
    queue = [job("held", 2, 5, held_until_s=10), job("long", 1, 11), job("short", 1, 10)]
    assert backfill(queue, [], {"_cores": 2}, 0) == ["short"]
    assert backfill(queue, [], {"_cores": 2}, 10) == ["held"]
