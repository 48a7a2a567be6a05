"""Carbon-aware workflow scheduling. See docs/workflow.md."""

from graphsched.problems.workflow.carbon import carbon_g, mean_intensity
from graphsched.problems.workflow.instance import Progress, Reservation, Workflow
from graphsched.problems.workflow.solution import Placement, Schedule

__all__ = ["Placement", "Progress", "Reservation", "Schedule", "Workflow", "carbon_g", "mean_intensity"]
