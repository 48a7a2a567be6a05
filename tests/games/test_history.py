import numpy as np
import pytest

from graphsched import InputError
from graphsched.games.evaluation import Evaluation
from graphsched.games.history import GameHistory

ONES = np.ones((2, 3))


def fill(history, order=(2, 0, 1)):
    tasks = [history.submit(ONES * index / 3, ONES / 7, index) for index in range(3)]
    for index in order:
        history.record(tasks[index], Evaluation(np.array([index, 0.1]), ONES, {"gap": 0.5}))


def test_the_belief_is_a_moving_average_of_pure_actions_in_submission_order():
    with GameHistory((2, 3)) as history:
        fill(history)
        records, belief = list(history), 0.5
    for index, (task, result) in enumerate(records):
        assert (task.id, task.policy_version, result.payoffs[0]) == (index, index, index)
        assert np.allclose(task.belief_before, belief)
        assert np.allclose(task.belief_after, belief := 0.95 * belief + 0.05 * index / 3)
    assert (result.flows, result.diagnostics) == (ONES.tolist(), {"gap": 0.5})


def test_a_line_cut_short_by_a_kill_is_dropped_and_the_rest_kept(tmp_path):
    with GameHistory((2, 3), path := tmp_path / "run.jsonl") as history:
        fill(history)
    path.write_bytes(path.read_bytes()[:-9])
    with GameHistory((2, 3), path, resume=True) as history:
        assert [record.task.id for record in history] == [0, 2]
        fill(history, order=[1])
    with GameHistory((2, 3), path, resume=True) as history:
        assert len(history) == history.calls["learning"] == 3


def test_no_run_is_lost_or_mixed_with_another(tmp_path):
    with GameHistory((2, 3), path := tmp_path / "run.jsonl", run={"seed": 1}) as history:
        fill(history)
    with pytest.raises(InputError, match="unfinished run; give --resume"):
        GameHistory((2, 3), path)
    with pytest.raises(InputError, match=r"another seed \(1, not 2\)"):
        GameHistory((2, 3), path, resume=True, run={"seed": 2})
    with GameHistory((2, 3), path, resume=True, run={"seed": 1}) as history:
        history.finish()
    finished = path.read_bytes()
    with GameHistory((2, 3), path) as history:
        assert len(history) == 0
    assert (tmp_path / "run.jsonl.previous").read_bytes() == finished


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("my notes\n", "line 1: is not the history"),
        ('{"format": 2, "shape": [2, 3]}\n', "upgrade graphsched"),
        ('{"format": 1, "shape": [2, 3]}\n{"id": 0\n{"end": true}\n', "line 2: is damaged"),
    ],
)
def test_a_file_that_is_no_history_is_refused_and_left_alone(write, content, message):
    with pytest.raises(InputError, match=message):
        GameHistory((2, 3), path := write("run.jsonl", content), resume=True)
    assert path.read_text() == content


def test_a_run_that_got_no_payoff_does_not_block_the_next(tmp_path):
    with GameHistory((2, 3), path := tmp_path / "run.jsonl") as history:
        history.record(history.submit(ONES, ONES, 0), Evaluation(None, error="a bug"))
    with GameHistory((2, 3), path) as history:
        assert len(history) == 0
