"""Read an instance with the options that need its cluster first: dates and times, and the progress."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from graphsched.core.errors import InputError
from graphsched.problems.workflow.formats.instances import read_instance
from graphsched.problems.workflow.formats.progress import read_progress, require_possible, seconds_from_start
from graphsched.problems.workflow.instance import Cluster, Instance, Progress
from graphsched.problems.workflow.options import Options


def read_with_progress(source: Any, options: Options) -> Instance:
    """Return the instance that a source describes, with all options applied. See `read_instance`.

    Raises:
        InputError: A file cannot be read, the options do not go together, or the progress is impossible.
    """
    instance = read_instance(
        source, options.model_copy(update={"deadline": None, "progress": None, "now": None})
    )
    changes: dict[str, Any] = {}
    if options.deadline is not None:
        deadline_s = _seconds(options.deadline, instance.cluster, "deadline")
        changes["goal"] = instance.goal.model_copy(update={"deadline": deadline_s})
    if options.work_scale != 1:
        earlier_scale = source.workflow.work_scale if isinstance(source, Instance) else 1.0
        changes["workflow"] = replace(instance.workflow, work_scale=earlier_scale * options.work_scale)
    if (progress := _progress(instance, options)) is not instance.progress:
        changes["progress"] = progress
    if changes:
        instance = replace(instance, **changes)
    if options.confidence is not None:
        _require_uncertain_deadline(instance)
    return instance


def _seconds(time: float | datetime, cluster: Cluster, option: str) -> float:
    try:
        return seconds_from_start(time, cluster) if isinstance(time, datetime) else float(time)
    except ValueError as error:
        raise InputError(str(error), None, option) from None


def _progress(instance: Instance, options: Options) -> Progress | None:
    """Return the progress of the table, or else the instance's own, at the time of the option `now`."""
    progress = instance.progress
    if options.now is not None:
        now_s = _seconds(options.now, instance.cluster, "now")
        if options.progress:
            return read_progress(options.progress, instance, now_s)
        progress = replace(progress or Progress.nothing_started(len(instance.workflow.ids)), now_s=now_s)
    elif options.progress:
        raise InputError("needs --now, the time up to which it lists the tasks", options.progress)
    if progress:
        require_possible(instance, progress)
    return progress


def _require_uncertain_deadline(instance: Instance) -> None:
    goal, runtime_cv = instance.goal, instance.workflow.runtime_cv
    if goal.deadline is None:
        raise InputError("is a share of runs that are on time, so it needs --deadline", None, "confidence")
    if goal.runtime_noise is None and (runtime_cv is None or np.isnan(runtime_cv).all()):
        raise InputError("needs --runtime-noise, or tasks that state a runtime_cv", None, "confidence")
