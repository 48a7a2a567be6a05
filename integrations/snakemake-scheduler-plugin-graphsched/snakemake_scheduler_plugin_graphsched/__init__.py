"""The Snakemake scheduler `graphsched`. See docs/snakemake.md.

Every Snakemake process imports this package, whichever scheduler it uses. So graphsched and NumPy are
imported only with `planner`, when the first plan is needed.
"""

from snakemake_scheduler_plugin_graphsched.scheduler import Scheduler
from snakemake_scheduler_plugin_graphsched.settings import SchedulerSettings

__all__ = ["Scheduler", "SchedulerSettings"]
