"""Read a workflow instance from any supported source, and apply the user's options.

A file's format is recognised by its content. Most formats state only the tasks, with measured runtimes. The
machines then come from a cluster file, whose `reference_mips` (the speed at which the runtimes were measured,
in millions of instructions a second) turns runtimes into work.

Most readers return a `DagBuilder`, which holds tasks and edges until `build(reference_mips)` makes them a
`Workflow`. WfFormat is the JSON of WfCommons, DAX the XML of Pegasus up to version 4, SAGA a scheduling
library, a task table a CSV file with a row for each task, a cost table a duration for each task and VM, and
the native format our own JSON. Snakemake's job graph and Nextflow's trace each need a second file, which an
option names. A `Goal` has the objective and the scheduling rules. A field of `Options` that is None changes
nothing. `bundled` and `example` give the paths of installed files, and `with_start` moves a cluster's second
0 to another date and time.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from graphsched.core.errors import InputError, note, warn
from graphsched.io.documents import looks_like_json, parse_json
from graphsched.io.limits import require_size
from graphsched.io.paths import bundled, example
from graphsched.io.tables import naming_unread_columns
from graphsched.io.text import read_text
from graphsched.problems.workflow.formats.cloudsim import read_cloudsim_cluster, read_cloudsim_workflow
from graphsched.problems.workflow.formats.cluster import read_cluster, with_start
from graphsched.problems.workflow.formats.cost_table import read_cost_table
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.digraph import read_digraph
from graphsched.problems.workflow.formats.engines.dot import looks_like_dot
from graphsched.problems.workflow.formats.engines.nextflow import read_nextflow
from graphsched.problems.workflow.formats.engines.nextflow_trace import parse_trace
from graphsched.problems.workflow.formats.engines.snakemake import read_snakemake
from graphsched.problems.workflow.formats.engines.snakemake_jobs import looks_like_d3dag
from graphsched.problems.workflow.formats.native import RunState, read_native
from graphsched.problems.workflow.formats.pegasus.dax import read_dax
from graphsched.problems.workflow.formats.pegasus.version5 import read_pegasus5
from graphsched.problems.workflow.formats.pegasus.yaml_text import looks_like_pegasus_yaml, parse_yaml
from graphsched.problems.workflow.formats.saga import SAGA_KEYS, read_saga
from graphsched.problems.workflow.formats.task_table import read_task_table
from graphsched.problems.workflow.formats.wfformat import read_wfformat
from graphsched.problems.workflow.instance import Cluster, Goal, Instance, Workflow
from graphsched.problems.workflow.options import Options

EXAMPLES = bundled("datasets", "examples", "workflow")
"""The folder of the bundled example."""
_FORMAT_OF_OPTION = {"runtimes": "Snakemake's job graph", "dag": "Nextflow's trace"}
"""The options that name a second file, and the only format that takes each."""


class _SourceContent(NamedTuple):
    """The parts of an instance that one source states."""

    workflow: Workflow | DagBuilder
    """A builder if the source gives runtimes, which cannot become work until the cluster is known."""
    cluster: Cluster | None = None
    """None if the source states no machines, or if the user's cluster file replaces them."""
    goal: Goal = Goal()
    run_state: RunState = RunState()


def read_instance(source: Any, options: Options) -> Instance:
    """Return the instance that a source describes.

    Args:
        source: A path, a `networkx.DiGraph`, an `Instance`, or None for the bundled example.
        options: What to use in place of the source's own cluster, start and goal, and the scale of the work.

    Raises:
        InputError: The source or the cluster cannot be read, or they do not fit each other.
    """
    if isinstance(source, Instance) and options == Options():
        return source
    workflow, cluster, goal, run_state = _read_source(source, options)
    if options.cluster and any(run_state):
        raise InputError("has tasks that started on its own VMs, so it takes no --cluster", workflow.source)
    reference_mips = 1.0
    if cluster is None and options.cluster:
        cluster, reference_mips = read_cluster(options.cluster, options.start)
    elif cluster is None:
        report = note if source is None else warn
        report("no --cluster given: using the bundled cluster, which is invented")
        cluster, reference_mips = read_cluster(EXAMPLES / "cluster.toml", options.start)
    elif options.start:
        cluster = with_start(cluster, options.start)
    if isinstance(workflow, DagBuilder):
        workflow = workflow.build(reference_mips)

    require_size(len(workflow.work_mi), len(cluster.vms), ("tasks", "VMs"), workflow.source)
    # `duration_s` is [tasks, VMs] if the source states durations. `source` names a part's file, for messages.
    if workflow.duration_s is not None and (columns := workflow.duration_s.shape[1]) != len(cluster.vms):
        cause = f"has durations for {columns} VMs, but {cluster.source} has {len(cluster.vms)}"
        raise InputError(cause, workflow.source)
    # An instance that keeps its cluster had the warning when it was read.
    if options.cluster or not isinstance(source, Instance):
        _warn_of_unused_cores(workflow, cluster)
    # An option overrides the goal's field of the same name. `work_scale` multiplies every task's work.
    goal_changes = options.model_dump(include=set(Goal.model_fields), exclude_none=True)
    goal = goal.model_copy(update=goal_changes)
    return Instance(_scale_work(workflow, options.work_scale), cluster, goal, *run_state)


def _warn_of_unused_cores(workflow: Workflow, cluster: Cluster) -> None:
    if workflow.cores is not None and workflow.cores.max() > 1 and not cluster.has_cores:
        warn(
            f"{workflow.source}: {(workflow.cores > 1).sum()} task(s) state up to {workflow.cores.max()} "
            "cores, but task cores are not used: each task takes a whole VM, and counts with the energy of "
            "one core. To use them, state the VMs' cores"
        )


def _scale_work(workflow: Workflow, scale: float) -> Workflow:
    duration_s = None if workflow.duration_s is None else workflow.duration_s * scale
    return replace(workflow, work_mi=workflow.work_mi * scale, duration_s=duration_s)


def _read_source(source: Any, options: Options) -> _SourceContent:
    if source is None:
        source = example("workflow", "survey.csv")
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source), options)
    _refuse_second_files(options, None)
    if isinstance(source, Instance):
        cluster = None if options.cluster else source.cluster
        run_state = RunState(source.progress, source.reservations, source.deliveries)
        return _SourceContent(source.workflow, cluster, source.goal, run_state)
    if isinstance(source, nx.Graph):
        return _SourceContent(read_digraph(source))
    raise InputError(
        f"a workflow is a path, a networkx.DiGraph or an instance, not a {type(source).__name__}"
    )


def _refuse_second_files(options: Options, path: Path | None, but: str = "") -> None:
    for option, format_name in _FORMAT_OF_OPTION.items():
        if option != but and getattr(options, option):
            raise InputError(f"--{option} goes only with {format_name}, and this input is none", path)


def _read_file(path: Path, options: Options) -> _SourceContent:
    text = read_text(path)
    # Snakemake's graph is looked for first, since any text may stand above it.
    if looks_like_dot(text) or looks_like_d3dag(text):
        _refuse_second_files(options, path, but="runtimes")
        return _SourceContent(read_snakemake(text, path, options.runtimes))
    if text.lstrip().startswith("<"):
        content = _SourceContent(read_dax(text, path))
    elif looks_like_json(text):
        content = _read_json(parse_json(text, path), path, options.cluster)
    elif looks_like_pegasus_yaml(text):
        content = _SourceContent(read_pegasus5(parse_yaml(text, path), str(path)))
    else:
        with naming_unread_columns():
            if trace := parse_trace(text, path):
                _refuse_second_files(options, path, but="dag")
                return _SourceContent(read_nextflow(trace, options.dag))
        content = _SourceContent(read_task_table(text, path))
    _refuse_second_files(options, path)
    return content


def _read_json(data: Any, path: Path, cluster_path: Path | None) -> _SourceContent:
    keys = data.keys() if isinstance(data, dict) else ()
    if "workflow" in keys:
        return _SourceContent(read_wfformat(data, str(path)))
    if "workflows" in keys:
        cluster = None if cluster_path else read_cloudsim_cluster(data, str(path))
        return _SourceContent(read_cloudsim_workflow(data, str(path)), cluster)
    if "cost" in keys:
        workflow, cluster = read_cost_table(data, str(path))
        return _SourceContent(workflow, None if cluster_path else cluster)
    if "problem" in keys:
        workflow, cluster, goal, run_state = read_native(data, path)
        return _SourceContent(workflow, None if cluster_path else cluster, goal, run_state)
    if "pegasus" in keys:
        return _SourceContent(read_pegasus5(data, str(path)))
    if SAGA_KEYS.intersection(keys):
        return _SourceContent(*read_saga(data, path, cluster_path))
    cause = (
        "is JSON, but has none of the keys 'workflow' (WfFormat), 'workflows' (CloudSim), 'pegasus', "
        "'task_graph' or 'dependencies' (SAGA), 'cost' and 'problem'"
    )
    raise InputError(cause, path)
