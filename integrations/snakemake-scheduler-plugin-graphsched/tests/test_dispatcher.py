"""Whole runs in simulated time, with graphsched's real plans."""

import logging
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from snakemake_interface_common.exceptions import ApiError
from snakemake_scheduler_plugin_graphsched import SchedulerSettings
from snakemake_scheduler_plugin_graphsched.dispatcher import Dispatcher
from snakemake_scheduler_plugin_graphsched.planner import Planner
from snakemake_scheduler_plugin_graphsched.tasks import Runtimes, Task, Waiting

STARTED = datetime(2030, 1, 1, tzinfo=UTC)
HOUR_S = 3600


def job(runtime_s, *parents, cores=1, rule="rule", priority=0, is_checkpoint=False, **needs):
    return Waiting(Task(rule, {"_cores": cores, **needs}, runtime_s, priority, is_checkpoint), parents)


class Run:
    """Runs jobs as Snakemake does: it asks at each end, and at whole multiples of `poll_s`."""

    def __init__(self, jobs, limits, actual_s=None, poll_s=60, **settings):
        self.now_s, self.start_s, self.end_s = 0.0, {}, {}
        self.jobs = jobs
        self.dispatcher = Dispatcher(
            SchedulerSettings(**settings), STARTED, lambda: self.now_s, logging.getLogger("snakemake.test")
        )
        while waiting := self.waiting():
            ready = {name: each.task for name, each in waiting.items() if not each.parents}
            for name in self.dispatcher.release(ready, limits, self.waiting):
                self.start_s[name] = self.now_s
                self.end_s[name] = self.now_s + (actual_s or {}).get(name, jobs[name].task.runtime_s)
            running = list(self.dispatcher.running)
            for resource, limit in limits.items():
                assert sum(jobs[name].task.needs.get(resource, 0) for name in running) <= limit
            assert running or "deadline" in settings, "nothing runs, and there is no reason to wait"
            self.now_s = min([(self.now_s // poll_s + 1) * poll_s, *(self.end_s[name] for name in running)])
            assert self.now_s < 100 * HOUR_S
            for name in running:
                if self.end_s[name] <= self.now_s:
                    self.dispatcher.end(name, self.end_s[name])
        self.makespan_s = max(self.end_s.values())

    def waiting(self):
        finished = self.start_s.keys() - self.dispatcher.running.keys()
        return {
            name: Waiting(task, set(parents) - finished)
            for name, (task, parents) in self.jobs.items()
            if name not in self.start_s
        }


@pytest.fixture
def series(tmp_path):
    """Write a series whose values each hold for `step_s`, from the start of the run on."""

    def series(*values, step_s=HOUR_S, header="time,intensity (gCO2/kWh)"):
        stamps = [(STARTED + timedelta(seconds=step_s * index)).isoformat() for index in range(len(values))]
        path = tmp_path / "carbon.csv"
        path.write_text("\n".join([header, *map("{},{}".format, stamps, values)]))
        return path

    return series


@pytest.fixture
def plans(monkeypatch):
    """The time of each plan."""
    times_s, plan = [], Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda *given: times_s.append(given[-1]) or plan(*given))
    return times_s


def chain_among_fillers(links=6, fillers=18):
    jobs = {f"filler{index}": job(60) for index in range(fillers)}
    return jobs | {f"link{index}": job(60, *[f"link{index - 1}"][:index]) for index in range(links)}


def random_jobs(seed, count=40):
    rng = np.random.default_rng(seed)
    jobs = {
        index: job(
            int(rng.integers(0, 600)),
            *rng.choice(index, min(index, rng.integers(3)), replace=False).tolist(),
            cores=int(rng.integers(0, 5)),
            priority=int(rng.random() < 0.1),
            mem_mb=int(rng.integers(0, 1001)),
            gpu=int(rng.random() < 0.2),
        )
        for index in range(count)
    }
    return jobs, {index: each.task.runtime_s * rng.lognormal(0, 0.3) for index, each in jobs.items()}


def test_the_critical_path_never_waits():
    assert Run(chain_among_fillers(), {"_cores": 4}).makespan_s == 6 * 60


def test_nor_does_it_wait_if_its_jobs_end_early_and_there_is_no_time_to_plan_again(monkeypatch, plans):
    monkeypatch.setattr("snakemake_scheduler_plugin_graphsched.dispatcher._PLANNING_BURST_S", -1e9)
    jobs = chain_among_fillers()
    run = Run(jobs, {"_cores": 4}, {name: 10 if "link" in name else 100 for name in jobs})
    assert len(plans) == 2  # The first plan is not charged for.
    assert run.end_s["link4"] == 5 * 10  # The last link is no more urgent than a filler.


def test_a_wide_job_on_the_critical_path_is_not_starved_by_narrow_ones():
    jobs = {"first": job(50), "wide": job(100, "first", cores=4), "last": job(2000, "wide")}
    jobs |= {index: job(60 + index) for index in range(30)}
    assert Run(jobs, {"_cores": 4}).start_s["wide"] <= 50 + 89


def test_snakemakes_priority_comes_before_the_plan():
    run = Run(chain_among_fillers() | {"favourite": job(1, priority=1)}, {"_cores": 1})
    assert run.start_s["favourite"] == 0


def test_a_job_without_a_runtime_gets_the_mean_of_its_rules_finished_jobs():
    runtimes, silent = Runtimes(), Task("align", {})
    assert (runtimes.known_s(silent), runtimes.estimate_s(silent)) == (None, 60)
    runtimes.renew_guess([silent, Task("sort", {}, 100), Task("sort", {}, 200), Task("all", {}, 0)])
    assert runtimes.estimate_s(silent) == 150
    for rule, runtime_s in [("align", 10), ("align", 30), ("sort", 1000)]:
        runtimes.record(Task(rule, {}), runtime_s)
    assert (runtimes.estimate_s(silent), runtimes.estimate_s(Task("align", {}, 7))) == (20, 7)


def test_learnt_runtimes_change_the_order():
    # After the first round, one slow job outweighs a chain of two quick ones, which a guess would put first.
    jobs = {"slow0": job(None, rule="slow"), "quick0": job(None, "slow0", rule="quick")}
    jobs |= {"quick1": job(None, "quick0", rule="quick"), "quick2": job(None, "quick1", rule="quick")}
    jobs |= {"slow1": job(None, "quick0", rule="slow")}
    run = Run(jobs, {"_cores": 1}, {name: 100 if "slow" in name else 1 for name in jobs})
    assert run.start_s["slow1"] < run.start_s["quick1"]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("holds", [False, True])
def test_random_runs_end_in_time_and_within_every_limit(seed, holds, series):
    jobs, actual_s = random_jobs(seed)
    values = np.random.default_rng(seed).integers(50, 500, 24)
    settings = {"carbon": series(*values), "deadline": "12h"} if holds else {}
    run = Run(jobs, {"_cores": 4, "mem_mb": 1000, "gpu": 1}, actual_s, poll_s=600, **settings)
    assert run.makespan_s <= 12 * HOUR_S


def test_on_a_cluster_the_number_of_jobs_is_planned_for():
    jobs = {
        name: Waiting(task._replace(needs={"_cores": 16, "_nodes": 1}), parents)
        for name, (task, parents) in chain_among_fillers().items()
    }
    assert Run(jobs, {"_cores": 2**63 - 1, "_nodes": 4}).makespan_s == 6 * 60


def test_no_plan_is_made_while_all_ready_jobs_fit(plans):
    Run(chain_among_fillers(fillers=3), {"_cores": 4})
    assert plans == []


def test_planning_again_keeps_to_its_share_of_the_time(monkeypatch):
    now_s, plan = [0.0], Planner.plan
    jobs = {index: job(1) for index in range(200)}

    def slow_plan(*given):
        now_s[0] += 0.5
        return plan(*given)

    monkeypatch.setattr(Planner, "plan", slow_plan)
    dispatcher = Dispatcher(SchedulerSettings(), STARTED, lambda: now_s[0], logging.getLogger())
    while jobs:
        (name,) = dispatcher.release(
            {name: each.task for name, each in jobs.items()}, {"_cores": 1}, jobs.copy
        )
        del jobs[name]
        now_s[0] += 1
        dispatcher.end(name, now_s[0])
    assert 0.04 * 200 < now_s[0] - 200 < 0.05 * now_s[0] + 2


@pytest.mark.parametrize("method", ["heft", "green-heft"])
def test_jobs_wait_for_the_clean_step_however_short_the_steps_are(method, series, caplog):
    caplog.set_level(logging.INFO)
    carbon = series(500, 400, 450, 100, 100, 300, step_s=600)
    run = Run(chain_among_fillers(), {"_cores": 4}, carbon=carbon, deadline="1h", method=method)
    assert (min(run.start_s.values()), run.makespan_s) == (1800, 1800 + 6 * 60)
    assert caplog.text.count("holding 19 job(s) for cleaner electricity, until 2030-01-01 00:30:00 UTC") == 1


def test_jobs_that_end_early_do_not_wait_for_their_planned_times(series):
    jobs = chain_among_fillers()
    run = Run(jobs, {"_cores": 4}, dict.fromkeys(jobs, 1), carbon=series(500, 100, 100), deadline="3h")
    assert run.makespan_s == HOUR_S + 6


@pytest.mark.parametrize("values", [(300, 300, 300), (100, 200, 300), (0, 0, 0)])
def test_nothing_is_held_if_no_later_time_is_cleaner(values, series):
    assert Run(chain_among_fillers(), {"_cores": 4}, carbon=series(*values), deadline="3h").makespan_s == 360


def test_a_run_pauses_between_two_clean_steps(series):
    jobs = {"a": job(HOUR_S), "b": job(HOUR_S, "a")}
    run = Run(jobs, {"_cores": 1}, poll_s=600, carbon=series(0, 500, 900, 100, 900, 900), deadline="6h")
    assert run.start_s == {"a": 0, "b": 3 * HOUR_S}


@pytest.mark.parametrize("margin", [0, 0.5])
def test_the_margin_is_kept_before_the_deadline(margin, series):
    jobs = {"a": job(1800), "b": job(1800, "a")}
    run = Run(jobs, {"_cores": 1}, poll_s=600, carbon=series(5, 4, 3, 2, 1), deadline="4h", margin=margin)
    assert run.makespan_s == (4 - margin) * HOUR_S


def test_a_custom_resource_counts_in_how_long_jobs_can_wait(series):
    jobs = {index: job(HOUR_S, gpu=1) for index in range(3)}
    limits, carbon = {"_cores": 8, "gpu": 1}, series(5, 4, 3, 2, 1)
    assert Run(jobs, limits, poll_s=600, carbon=carbon, deadline="4h", margin=0).makespan_s == 4 * HOUR_S


def test_a_checkpoint_and_its_ancestors_are_not_held(series):
    jobs = {"before": job(60), "checkpoint": job(60, "before", is_checkpoint=True), "other": job(60)}
    run = Run(jobs, {"_cores": 2}, poll_s=600, carbon=series(500, 100, 100), deadline="3h")
    assert run.start_s == {"before": 0, "checkpoint": 60, "other": HOUR_S}


def test_a_job_is_not_held_while_one_of_lower_priority_starts(series):
    jobs = {"first": job(60, priority=1), "checkpoint": job(60, is_checkpoint=True)}
    assert Run(jobs, {"_cores": 1}, carbon=series(500, 100, 100), deadline="3h").start_s["first"] == 0


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        (
            {"deadline": "5m"},
            "the deadline is 2030-01-01 00:05:00 UTC, but the jobs need until 2030-01-01 00:06",
        ),
        ({}, "no job is held, since that needs both"),
    ],
)
def test_without_time_to_spare_jobs_run_at_once_with_one_warning(settings, warning, series, caplog):
    run = Run(chain_among_fillers(), {"_cores": 4}, carbon=series(500, 100), **settings)
    assert (run.makespan_s, caplog.text.count(warning)) == (360, 1)


def test_jobs_are_held_only_within_the_series_and_may_outlast_it(series, caplog):
    jobs = {"a": job(1800), "b": job(None, "a", rule="silent")}
    run = Run(
        jobs, {"_cores": 1}, {"a": 9000, "b": 1}, 600, carbon=series(500, 100), deadline="2030-01-02T00:00Z"
    )
    assert run.start_s == {"a": HOUR_S, "b": HOUR_S + 9000}
    for warning in ["ends before the deadline", "rests on a guess: silent", "so none is held"]:
        assert caplog.text.count(warning) == 1


def test_the_settings_say_how_to_read_the_series(tmp_path):
    carbon = tmp_path / "carbon.csv"
    rows = [f"02/03/2023 0{hour}:00,{value},1" for hour, value in enumerate([1, 9, 9, 5, 9])]
    carbon.write_text("\n".join(["when,mine,intensity", *rows]))
    keys = {"time_column": "when", "intensity_column": "mine", "unit": "lb/MWh", "day_first": "true"}
    start = "2023-03-02T00:00Z"  # It is 01:00 in Paris.
    run = Run(
        {"a": job(60)},
        {"_cores": 1},
        carbon=carbon,
        deadline="14400",
        timezone="Europe/Paris",
        start=start,
        **keys,
    )
    assert run.start_s == {"a": 2 * HOUR_S}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "hetf"}, "unknown method 'hetf'; did you mean 'heft'?"),
        ({"deadline": "soon"}, "--scheduler-graphsched-deadline: "),
        ({"start": "then"}, "--scheduler-graphsched-start: "),
        ({"margin": -1}, "--scheduler-graphsched-margin: -1 is not a finite number of at least 0"),
        ({"time_limit": float("nan")}, "--scheduler-graphsched-time-limit: nan is not"),
        ({"carbon": Path("absent.csv")}, "--scheduler-graphsched-carbon: there is no file"),
        (
            {"carbon": None, "unit": "g/kWh"},
            "--scheduler-graphsched-unit needs --scheduler-graphsched-carbon",
        ),
        ({"unit": "furlongs"}, "--scheduler-graphsched-unit: 'furlongs' is not a mass over an energy"),
        ({"timezone": "Mars"}, "--scheduler-graphsched-timezone: "),
        ({"intensity_column": "absent"}, "carbon.csv: "),
        (
            {"start": "2031-01-01T00:00Z"},
            "covers 2030-01-01 00:00:00 UTC to 2030-01-01 02:00:00 UTC, but the run",
        ),
        ({}, "ends at 2030-01-01 02:00:00 UTC, but the jobs need until 2030-01-01 03:00:00 UTC"),
    ],
)
def test_a_bad_setting_is_refused_before_any_job_starts(settings, message, series):
    with pytest.raises(ApiError, match=re.escape(message)):
        Run({"a": job(3 * HOUR_S)}, {"_cores": 1}, **{"carbon": series(1, 2), "deadline": "9h"} | settings)
