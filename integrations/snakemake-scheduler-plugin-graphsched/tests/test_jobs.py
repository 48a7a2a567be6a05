"""What the scheduler reads of a DAG, on stand-ins for Snakemake's objects."""

import logging
import os
from dataclasses import dataclass, field
from types import SimpleNamespace

from snakemake_interface_scheduler_plugins.interfaces.jobs import GroupJobSchedulerInterface
from snakemake_scheduler_plugin_graphsched import Scheduler
from snakemake_scheduler_plugin_graphsched.dispatcher import Dispatcher
from snakemake_scheduler_plugin_graphsched.jobs import JobReader


@dataclass(eq=False)
class Job:
    name: str
    parents: tuple = ()
    output: tuple = ()
    priority: int = 0
    scheduler_resources: dict = field(default_factory=lambda: {"_cores": 1, "runtime": 2})


class Group(Job, GroupJobSchedulerInterface):
    jobs = ()

    def __init__(self, *jobs):
        super().__init__("group")
        self.jobs = jobs


def test_groups_are_planned_as_one_job_and_what_follows_a_failure_is_left_out():
    done, running, failed_member = Job("done"), Job("running"), Job("failed")
    ready = Job("ready", (done,))
    producer = Job("producer", (running,))
    consumer = Job("consumer", (producer, ready))
    pipe, last = Group(producer, consumer), Job("last", (consumer, done))
    lost = Job("lost", (failed_member, ready))
    dag = SimpleNamespace(
        job_dependencies=lambda job: job.parents,
        get_job_group={producer: pipe, consumer: pipe}.get,
        workflow=SimpleNamespace(scheduler=SimpleNamespace(failed={Group(failed_member)})),
    )
    reader, limits = JobReader(dag), {"_cores": 4}
    remaining = [ready, producer, consumer, last, failed_member, lost, Job("lost too", (lost,))]
    waiting = reader.waiting(remaining, reader.ready([ready], limits), {running}, limits)
    parents = {job: each.parents for job, each in waiting.items()}
    assert parents == {ready: set(), pipe: {running, ready}, last: {pipe}}
    assert waiting[pipe].task[:3] == ("consumer+producer", {"_cores": 1}, 120)


def test_an_end_that_is_noticed_late_is_dated_by_the_output_and_the_rate_limit_holds(tmp_path, monkeypatch):
    clock, ends = SimpleNamespace(time=lambda: 1000.0), []
    monkeypatch.setattr("snakemake_scheduler_plugin_graphsched.scheduler.time", clock)
    end = Dispatcher.end
    monkeypatch.setattr(Dispatcher, "end", lambda *given: ends.append(given[-1]) or end(*given))
    first = [Job("a", output=(tmp_path / "a",)), Job("no output", output=(tmp_path / "absent",))]
    second = [Job("b"), Job("c")]
    dag = SimpleNamespace(finished=first.__contains__, job_dependencies=lambda job: ())
    scheduler = Scheduler(dag, None, logging.getLogger())
    assert scheduler.select_jobs(first, first + second, {"_cores": 2}, {}) == first

    (tmp_path / "a").touch()
    os.utime(tmp_path / "a", (1007, 1007))
    clock.time = lambda: 1500.0
    assert len(scheduler.select_jobs(second, second, {"_cores": 2, "_job_count": 1}, {})) == 1
    assert ends == [7, 500]
