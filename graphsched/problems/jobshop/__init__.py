"""The flexible job shop, built on the public interface alone. See docs/jobshop.md."""

from graphsched.problems.jobshop.instance import Placement, Schedule, Shop

__all__ = ["Placement", "Schedule", "Shop"]
