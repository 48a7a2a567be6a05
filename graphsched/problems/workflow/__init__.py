"""Carbon-aware workflow scheduling. See docs/workflow.md."""

from graphsched.problems.workflow.schedule import Placement, Schedule

__all__ = ["Placement", "Schedule"]
