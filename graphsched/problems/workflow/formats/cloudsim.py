"""Read JSON in the style of the simulator CloudSim, with the lists `workflows`, `vms` and `hosts`.

The classes below are the entries of that file, and their fields are its keys. Speeds are in millions of
instructions a second (MIPS). The workflows and the machines are read apart, since a user may replace the
machines with a cluster file.

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`. Its `place`
arguments say where in the source something stands, for error messages. `build_cluster` checks hosts and VMs
likewise. `Positive` and `NonNegative` are finite numbers above 0 and from 0 on. `HourlyValues` is one number
or 24, which `Curve.hourly` repeats for ever. An optional key that is absent is None: a task then needs no
memory, a workflow arrives at second 0, and a VM's memory is unlimited.
"""

from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from graphsched.core.errors import warn
from graphsched.core.settings import FileFields, validate
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.formats.cluster import VmEntry, build_cluster
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.fields import HourlyValues, NonNegative, Positive, VmCores
from graphsched.problems.workflow.instance import Cluster, Host, Workflow

_DEFAULT_G_PER_KWH = 400.0
"""The carbon intensity of a host that states none."""
_CORE_KEYS = AliasChoices("cores", "cpu_cores", "req_cpu_cores", "pes", "pes_number", "number_of_pes")
"""CloudSim calls a core a processing element (PE). A task's length and a VM's speed are those of one."""


def _without_zero_fraction(value: Any) -> Any:
    """Read the id 3.0 as 3: a tool whose only numbers are floats writes it so."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


_Id = Annotated[str, BeforeValidator(_without_zero_fraction)]


class _CloudSimTask(FileFields):
    id: _Id
    length: float
    """Its work, in millions of instructions."""
    req_memory_mb: NonNegative | None = None
    """The memory that it requires."""
    cores: float | None = Field(default=None, validation_alias=_CORE_KEYS)
    child_ids: list[_Id] | None = None


class _CloudSimWorkflow(FileFields):
    id: _Id
    tasks: list[_CloudSimTask]
    arrival_time: NonNegative | None = None
    """The second before which none of its tasks may start."""


class _CloudSimWorkflows(FileFields):
    workflows: list[_CloudSimWorkflow]


class _CloudSimVm(FileFields):
    id: _Id
    host_id: _Id
    cpu_speed_mips: Positive
    memory_mb: NonNegative | None = None
    cores: VmCores | None = Field(default=None, validation_alias=_CORE_KEYS)


class _CloudSimHost(FileFields):
    id: _Id
    cpu_speed_mips: Positive
    power_idle_watt: NonNegative
    power_peak_watt: NonNegative
    carbon_intensity_curve: HourlyValues | None = None
    """gCO2/kWh: one number, or 24 for the hours from midnight."""


class _CloudSimMachines(FileFields):
    vms: list[_CloudSimVm] = Field(min_length=1)
    hosts: list[_CloudSimHost] = Field(min_length=1)


def read_cloudsim_workflow(data: Any, source: str) -> Workflow:
    """Return all workflows of the parsed JSON as one. If there are several, ids become `workflow:task`.

    Raises:
        InputError: A key is missing or wrong, or the tasks do not form a DAG. `source` names the file.
    """
    workflows = validate(_CloudSimWorkflows, data, source).workflows
    dag = DagBuilder(source)
    for workflow in workflows:
        prefix = f"{workflow.id}:" if len(workflows) > 1 else ""
        arrival_s = workflow.arrival_time or 0.0
        for task in workflow.tasks:
            place = f"workflow {workflow.id}, task {task.id}"
            dag.add_task(
                prefix + task.id, task.length, place, task.req_memory_mb or 0.0, arrival_s, cores=task.cores
            )
            for child in task.child_ids or ():
                dag.add_edge(prefix + task.id, prefix + child, place)
    return dag.build()


def read_cloudsim_cluster(data: Any, source: str) -> Cluster:
    """Return the hosts and VMs of the parsed JSON, with a warning for hosts that have no carbon curve.

    Raises:
        InputError: A key is missing or wrong, or a VM names an unknown host. `source` names the file.
    """
    file = validate(_CloudSimMachines, data, source)
    if without_curve := [host.id for host in file.hosts if host.carbon_intensity_curve is None]:
        warn(
            f"{source}: host(s) {', '.join(without_curve)} have no carbon_intensity_curve; "
            f"a flat {_DEFAULT_G_PER_KWH:g} gCO2/kWh stands in"
        )
    curves = [Curve.hourly(host.carbon_intensity_curve or _DEFAULT_G_PER_KWH) for host in file.hosts]
    hosts = [
        Host(host.id, host.cpu_speed_mips, host.power_idle_watt, host.power_peak_watt, curve)
        for host, curve in zip(file.hosts, curves, strict=True)
    ]
    vms = [
        VmEntry(name=vm.id, host=vm.host_id, mips=vm.cpu_speed_mips, memory_mb=vm.memory_mb, cores=vm.cores)
        for vm in file.vms
    ]
    # Without a bandwidth, transfers take no time. Without a start, second 0 is a midnight.
    return build_cluster(hosts, vms, bandwidth_mbps=None, start=None, source=source)
