"""The method `hierarchical`: learn, for one instance, the order in which its agents take their turns.

The trained policy (the *Selector*) builds a solution in each order that a tabular Q-learner (the *Scheduler*)
proposes. `rounds` runs the two together. `reference` has the Scheduler as it was first posed, and `scheduler`
our default one.
"""

from graphsched.methods.order_learning.rounds import learn_order
from graphsched.methods.order_learning.scheduler import Scheduler
from graphsched.methods.order_learning.settings import SchedulerSettings, scheduler_settings

__all__ = ["Scheduler", "SchedulerSettings", "learn_order", "scheduler_settings"]
