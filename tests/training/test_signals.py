"""Ctrl-C and SIGTERM end a run that can be resumed, and a running process holds its folder."""

import itertools
import multiprocessing
import os
import signal
import sys

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.cli import main
from graphsched.problems.jobshop.mdp.env import VectorEnv
from tests.training.runs import SMALL, assert_same_run, checkpoint, metrics_without_times


def train_endlessly(out, stderr_descriptor):
    with os.fdopen(stderr_descriptor, "w", buffering=1) as sys.stderr:
        main(["train", str(SMALL), "--updates", "100000000", "--out", str(out)])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_process_holds_its_folder_until_a_signal_ends_it(number, tmp_path):
    reading_end, writing_end = os.pipe()
    # A forked process need not import torch again.
    process = multiprocessing.get_context("fork").Process(
        target=train_endlessly, args=(tmp_path, writing_end)
    )
    process.start()
    os.close(writing_end)
    with os.fdopen(reading_end) as stderr:
        try:
            assert any("update 5:" in line for line in stderr)
            for resume in (False, True):
                with pytest.raises(InputError, match="in use by another running process"):
                    graphsched.train(SMALL, out=tmp_path, updates=1, resume=resume)
            os.kill(process.pid, number)
            errors = stderr.read()
            process.join()
        finally:
            process.kill()
    updates = checkpoint(tmp_path).notes["update"]
    assert process.exitcode == 0 and "Traceback" not in errors
    assert f"stopped by a signal after {updates} updates" in errors and updates >= 5
    graphsched.train(SMALL, out=tmp_path, updates=updates + 1, resume=True)
    assert [int(row["update"]) for row in metrics_without_times(tmp_path)] == list(range(1, updates + 2))


def test_a_signal_ends_any_episode_at_its_next_step_and_the_run_resumes_exactly(tmp_path, monkeypatch):
    recipe = {"updates": 2, "validation": {"every": 1}}
    step, stepped = VectorEnv.step, []

    def counted_step(env, actions):
        stepped.append(env)
        if len(stepped) == signal_at:
            signal.raise_signal(signal.SIGTERM)
        return step(env, actions)

    monkeypatch.setattr(VectorEnv, "step", counted_step)
    signal_at = 0
    graphsched.train(SMALL, out=tmp_path / "whole", **recipe)
    # The first validation, and then the episodes and the validation of each update.
    first_steps = [
        next(steps)[0] for _, steps in itertools.groupby(enumerate(stepped, 1), lambda pair: pair[1])
    ]
    assert len(first_steps) == 5
    # The last is the final step of the second update's episodes, which its gradient step follows.
    for signal_at, kept in zip([*first_steps, first_steps[4] - 1], [0, 0, 0, 1, 1, 1], strict=True):
        out = tmp_path / str(signal_at)
        stepped.clear()
        with pytest.warns(InputWarning, match=f"stopped by a signal after {kept} updates"):
            assert graphsched.train(SMALL, out=out, **recipe).problem == "jobshop"
        assert len(stepped) == signal_at
        graphsched.train(SMALL, out=out, resume=True, **recipe)
        assert_same_run(tmp_path / "whole", out)
