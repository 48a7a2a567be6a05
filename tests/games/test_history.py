"""The history of a run: its beliefs, and what becomes of its file when a run is killed or repeated."""

import numpy as np
import pytest

import graphsched
from graphsched import InputError
from graphsched.games.evaluation import Evaluation
from graphsched.games.history import GameHistory
from tests.games import cases

SHAPE = (2, 3)
ONES = np.ones(SHAPE)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def submit_three(history, recorded=(2, 0, 1)):
    """Submit tasks whose pure actions are 0, 1/3 and 2/3, and record results for these ids, in this order."""
    tasks = [history.submit(pure=ONES * id / 3, noisy=ONES / 7, policy_version=id) for id in range(3)]
    for id in recorded:
        history.record(tasks[id], Evaluation(np.array([id, 0.1]), flows=ONES, diagnostics={"gap": 0.5}))


def test_the_belief_is_a_moving_average_of_pure_actions_in_submission_order():
    with GameHistory(SHAPE) as history:
        submit_three(history)
        records = list(history)
    belief = 0.5
    for id, (task, result) in enumerate(records):
        assert (task.id, task.policy_version, result.payoffs[0]) == (id, id, id)
        assert np.allclose(task.belief_before, belief)
        belief = 0.95 * belief + 0.05 * id / 3
        assert np.allclose(task.belief_after, belief)
        assert (result.flows, result.diagnostics) == (ONES.tolist(), {"gap": 0.5})
    assert len(records) == 3


def test_a_line_cut_short_by_a_kill_is_dropped_and_the_rest_kept(path):
    with GameHistory(SHAPE, path) as history:
        submit_three(history)
    path.write_bytes(path.read_bytes()[:-9])
    with GameHistory(SHAPE, path, resume=True) as history:
        assert [record.task.id for record in history] == [0, 2]
        submit_three(history, recorded=[1])
    with GameHistory(SHAPE, path, resume=True) as history:
        assert len(history) == history.calls["learning"] == 3


def test_no_run_is_lost_or_mixed_with_another(path):
    with GameHistory(SHAPE, path, run={"seed": 1}) as history:
        submit_three(history)
    with pytest.raises(InputError, match="unfinished run; give --resume"):
        GameHistory(SHAPE, path)
    with pytest.raises(InputError, match=r"another seed \(1, not 2\)"):
        GameHistory(SHAPE, path, resume=True, run={"seed": 2})
    with GameHistory(SHAPE, path, resume=True, run={"seed": 1}) as history:
        history.finish()
    finished = path.read_bytes()
    with GameHistory(SHAPE, path) as history:
        assert len(history) == 0
    assert path.with_name("run.jsonl.previous").read_bytes() == finished


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("my notes\n", "line 1: is not the history"),
        ('{"format": 2, "shape": [2, 3]}\n', "upgrade graphsched"),
        ('{"format": 1, "shape": [2, 3]}\n{"id": 0\n{"end": true}\n', "line 2: is damaged"),
    ],
)
def test_a_file_that_is_no_history_is_refused_and_left_alone(path, content, message):
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        GameHistory(SHAPE, path, resume=True)
    assert path.read_text() == content


def test_a_run_that_got_no_payoff_does_not_block_the_next(path):
    with GameHistory(SHAPE, path) as history:
        history.record(history.submit(ONES, ONES, 0), Evaluation(None, error="a bug"))
    with GameHistory(SHAPE, path) as history:
        assert len(history) == 0


def test_ema_lambda_is_the_weight_of_each_action_and_must_match_on_resuming(path):
    with GameHistory(SHAPE, path, ema_lambda=0.25) as history:
        submit_three(history)
    # 0.5 -> 3/8 -> 9/32 + 1/12 -> 3/4 of that + 1/6
    assert history.belief == pytest.approx(ONES * (0.75 * (9 / 32 + 1 / 12) + 1 / 6))
    with pytest.raises(InputError, match=r"another ema_lambda \(0.25, not 0.05\)"):
        GameHistory(SHAPE, path, resume=True)
    with pytest.raises(InputError, match="ema_lambda: must be above 0"):
        GameHistory(SHAPE, ema_lambda=0)


@pytest.mark.parametrize("resume", [False, True])
def test_two_runs_cannot_share_a_file_under_any_name(path, resume):
    link = path.with_name("link.jsonl")
    link.symlink_to(path)
    with GameHistory(SHAPE, path) as history:
        for name in (path, link):
            with pytest.raises(InputError, match="is in use by another run"):
                GameHistory(SHAPE, name, resume=resume)
        submit_three(history)
    with GameHistory(SHAPE, link, resume=True) as history:
        assert len(history) == 3


def test_prices_never_replace_a_history(path):
    options = {"method": "markup", "evaluator": cases.duopoly, "verify_evaluations": 0}
    result = graphsched.solve("pricing", cases.DUOPOLY, history=path, **options)
    content = path.read_bytes()
    with pytest.raises(InputError, match="is the history of a run"):
        result.save(path)
    assert path.read_bytes() == content
