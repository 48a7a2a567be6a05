"""Runs of the real `snakemake` command. Each job logs its start and its end, with what it was given."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

TIMEOUT_S = 600
"""The first run compiles kernels."""
PREAMBLE = """
import os, time
from pathlib import Path

def logged(command, sleep_s=0.1):
    line = "echo {rule}:{output[0]} $(date +%s.%N) SIGN{threads} SIGN{resources.mem_mb} >> events"
    return f"{line.replace('SIGN', '+')}; sleep {sleep_s}; {line.replace('SIGN', '-')}; {command}"
"""
FAST_FORWARD = """
from types import SimpleNamespace
from snakemake_scheduler_plugin_graphsched import scheduler

def clock(readings=[]):
    readings.append(time.time())
    if os.path.exists("clean_from"):
        return readings[0] + 6 * 3600 + time.time() - float(Path("clean_from").read_text())
    return readings[-1]

scheduler.time = SimpleNamespace(time=clock)
"""
"""Sets the scheduler's clock forward, so that its sixth hour ends at the Unix time in the file `clean_from`.
A hold of a few seconds could be over before a slow machine has loaded graphsched."""
PIPELINE = """
rule all:
    input: "link/5", expand("sorted/{n}", n=range(13))

rule link:
    input: lambda wildcards: [f"link/{int(wildcards.n) - 1}"][: int(wildcards.n)]
    output: "link/{n}"
    resources: runtime=10, mem_mb=100
    shell: logged("cat /dev/null {input} > {output}; echo {wildcards.n} >> {output}")

rule align:
    output: temp("aligned/{n}")
    threads: lambda wildcards: 1 + int(wildcards.n) % 3
    resources: runtime=1, mem_mb=lambda wildcards: 600 if int(wildcards.n) % 2 else 100
    shell: logged("seq {wildcards.n} > {output}")

rule sort:
    input: "aligned/{n}"
    output: "sorted/{n}"
    resources: mem_mb=400
    shell: logged("sort -r {input} > {output}")
"""
"""33 jobs, of which those of `sort` state no runtime."""
AWKWARD = """
rule all:
    input: "gathered", "piped", "after_broken", "spawned", "sized/0", "sized/1", "flaky/0", "flaky/1"

checkpoint split:
    output: directory("parts")
    threads: 64
    resources: mem_mb=0
    shell: logged("mkdir {output}; for n in 1 2 3 4 5; do echo $n > {output}/$n; done")

rule double:
    input: "parts/{n}"
    output: "doubled/{n}"
    resources: mem_mb=1, gpu=1
    shell: logged("cat {input} {input} > {output}")

def doubled(wildcards):
    parts = Path(checkpoints.split.get().output[0]).glob("[0-9]")
    return [f"doubled/{part.name}" for part in sorted(parts)]

rule gather:
    input: doubled
    output: "gathered"
    localrule: True
    shell: "cat {input} > {output}"

rule size:
    output: "size"
    shell: "echo 600 > {output}"

rule sized:  # Its memory cannot be known at the first plan, and its runtime raises an error then.
    input: "size"
    output: "sized/{n}"
    resources:
        mem_mb=lambda wildcards, input: int(Path(input[0]).read_text()),
        runtime=lambda wildcards: 1 if wildcards.n == "0" else 1 // os.path.exists("size"),
    shell: logged("touch {output}", 0.3)

rule flaky:  # Two first attempts fit together, but two second ones do not.
    output: "flaky/{n}"
    retries: 1
    resources: mem_mb=lambda wildcards, attempt: 300 * attempt
    shell: logged("test {resources.mem_mb} = 600; touch {output}", 0.3)

rule produce:
    input: "size"
    output: pipe("pipe")
    shell: "cat {input} > {output}"

rule consume:
    input: "pipe"
    output: "piped"
    shell: "cat {input} > {output}"

rule broken:
    output: "broken"
    priority: 1
    shell: "false"

rule after_broken:
    input: "broken"
    output: "after_broken"
    resources: runtime="30d"
    shell: "touch {output}"

rule spawned:
    output: "spawned"
    run: Path(output[0]).write_text(str("graphsched" in sys.modules))
"""


class Event(NamedTuple):
    time_s: float
    cores: int
    memory_mb: int
    job: str


def command(folder, rules, *flags, scheduler="graphsched"):
    """Write the workflow, and return the arguments of a process that runs it on 4 cores and 1,000 MB."""
    folder.mkdir(exist_ok=True)
    (folder / "Snakefile").write_text(PREAMBLE + rules)
    limits = ["--cores", "4", "--resources", "mem_mb=1000", "gpu=1"]
    return {
        "args": [Path(sys.executable).with_name("snakemake"), *limits, "--scheduler", scheduler, *flags],
        "cwd": folder,
        "env": os.environ | {"XDG_CACHE_HOME": str(folder / ".cache")},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }


@contextlib.contextmanager
def holding(folder, rules):
    """Start a run on a series that is clean after six hours, and yield its process once it holds its jobs."""
    rows = [f"2030-01-01T{hour:02}:00Z,{900 if hour < 6 else 50}" for hour in range(24)]
    (folder.parent / "carbon.csv").write_text("\n".join(["time,gCO2/kWh", *rows]))
    settings = {"carbon": "../carbon.csv", "deadline": "12h", "start": "2030-01-01T00:00Z"}
    flags = [f"--scheduler-graphsched-{name}={value}" for name, value in settings.items()]
    with subprocess.Popen(**command(folder, rules, *flags)) as process:
        timeout = threading.Timer(TIMEOUT_S, process.kill)
        timeout.start()
        try:
            log = ""
            while "holding 14 job(s) for cleaner electricity, until 2030-01-01 06:00:00 UTC" not in log:
                line = process.stdout.readline()
                assert line, log
                log += line
            yield process
        finally:
            timeout.cancel()
            process.kill()


def checked_events(folder):
    """Return the starts and the ends in order, having checked that the limits were kept at every moment."""
    rows = [line.split() for line in (folder / "events").read_text().splitlines()]
    events = sorted(Event(float(time_s), int(cores), int(memory), job) for job, time_s, cores, memory in rows)
    for count in range(len(events)):
        assert sum(event.cores for event in events[:count]) <= 4
        assert sum(event.memory_mb for event in events[:count]) <= 1000
    return events


def outputs(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.glob("[ls]*/*")}


def test_a_held_run_ends_with_snakemakes_own_outputs_and_keeps_its_limits(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    subprocess.run(**command(theirs, PIPELINE, scheduler="greedy"), timeout=TIMEOUT_S, check=True)
    with holding(ours, FAST_FORWARD + PIPELINE) as process:
        clean_from_s = time.time() + 2
        (ours / "draft").write_text(str(clean_from_s))
        (ours / "draft").rename(ours / "clean_from")
        log = process.stdout.read()
        assert process.wait() == 0, log
    assert len(outputs(ours)) == 6 + 13
    assert outputs(ours) == outputs(theirs)
    events = checked_events(ours)
    assert len(events) == 2 * 32
    assert events[0].time_s >= clean_from_s
    # The head of the critical path is among the jobs that are selected first.
    assert "output: link/0" in log.split("Execute ")[1]


def test_checkpoints_pipes_retries_and_failures_work_as_under_snakemake(tmp_path):
    flags = ["--keep-going", "--jobs", "50", "--scheduler-graphsched-deadline", "40d"]
    run = subprocess.run(**command(tmp_path, AWKWARD, *flags), timeout=TIMEOUT_S)
    assert run.returncode == 1, run.stdout
    assert "Traceback" not in run.stdout
    assert (tmp_path / "gathered").read_text().split() == list("1122334455")
    assert (tmp_path / "piped").read_text() == "600\n"
    assert (tmp_path / "spawned").read_text() == "False"
    assert len([*tmp_path.glob("sized/*"), *tmp_path.glob("flaky/*")]) == 4
    assert not (tmp_path / "after_broken").exists()
    on_gpu = [event.cores for event in checked_events(tmp_path) if event.job.startswith("double:")]
    assert on_gpu == [1, -1] * 5


def test_a_bad_setting_gets_one_message_and_no_traceback(tmp_path):
    run = subprocess.run(**command(tmp_path, PIPELINE, "--scheduler-graphsched-margin=-1"), timeout=TIMEOUT_S)
    message = "Error: --scheduler-graphsched-margin: -1 is not a finite number of at least 0"
    assert (run.returncode, run.stdout.strip()) == (1, message)


def test_sigterm_ends_a_hold_of_hours(tmp_path):
    with holding(tmp_path / "run", PIPELINE) as process:
        process.terminate()
        assert "Traceback" not in process.stdout.read()
        assert process.wait() == 1
    assert not (tmp_path / "run/events").exists()
    assert not any(tmp_path.glob("run/.snakemake/locks/*"))
