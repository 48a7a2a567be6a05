"""A Dask scheduler and worker processes on loopback, with no dashboard."""

import contextlib
import json
import os
import subprocess
import sys
import time

SCHEDULER = """
import asyncio, sys, distributed
async def main():
    scheduler = await distributed.Scheduler(
        host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0", scheduler_file=sys.argv[1]
    )
    await scheduler.finished()
asyncio.run(main())
"""
WORKER = """
import asyncio, sys, distributed
async def main():
    worker = await distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0"
    )
    await worker.finished()
asyncio.run(main())
"""


def wait_for(condition, seconds=300):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found


@contextlib.contextmanager
def cluster(folder, workers=2):
    """Gives the scheduler's address and the workers' processes. They start in a folder of their own."""
    folder.mkdir()
    file, processes = folder / "scheduler.json", []

    def start(code, argument):
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "DASK_TEMPORARY_DIRECTORY": str(folder)}
        command = [sys.executable, "-c", code, str(argument)]
        processes.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL))

    try:
        start(SCHEDULER, file)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(workers):
            start(WORKER, address)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
