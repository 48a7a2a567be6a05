"""Carbon-aware workflow scheduling. See docs/workflow.md."""

from graphsched.problems.workflow.carbon import carbon_g, mean_intensity
from graphsched.problems.workflow.instance import Progress
from graphsched.problems.workflow.solution import Placement, Schedule

__all__ = ["Placement", "Progress", "Schedule", "carbon_g", "mean_intensity"]
