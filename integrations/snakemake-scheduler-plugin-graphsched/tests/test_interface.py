"""The test that Snakemake's plugin interface gives every scheduler, on jobs that have only that interface."""

from snakemake_interface_scheduler_plugins import tests
from snakemake_scheduler_plugin_graphsched import Scheduler, SchedulerSettings


class TestInterface(tests.TestSchedulerBase):
    __test__ = True

    def get_scheduler_cls(self):
        return Scheduler

    def get_scheduler_settings(self):
        return SchedulerSettings()
