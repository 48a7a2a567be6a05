"""The compiled head repeats the torch head, and these tests hold the two together."""

import numpy as np
import pytest

from graphsched.nn.runner import PolicyRunner
from tests.nn.untrained import policy_env_graphs


@pytest.mark.parametrize(
    ("problem_name", "settings"),
    [
        *(
            (name, {"refresh": refresh})
            for name in ("workflow", "edge", "jobshop", "relay")
            for refresh in ("never", "every-5")
        ),
        ("workflow", {"encoder": "scan", "refresh": "every-5"}),
        ("workflow", {"encoder": "scan", "features": "raw"}),
        ("jobshop", {"encoder": "scan", "features": "raw"}),
    ],
)
def test_the_compiled_head_agrees_with_the_torch_head(problem_name, settings):
    policy, env, graphs = policy_env_graphs(
        problem_name, ["9x2", "14x4"], repeats=2, live_messages=True, **settings
    )
    compiled_runner = PolicyRunner(policy, env, graphs, learning=True)
    assert compiled_runner._compiled_heads
    torch_runner = PolicyRunner(policy, env, graphs, learning=True)
    torch_runner._compiled_heads = []
    greedy = np.zeros(4, bool)
    for step in range(60):
        if not (pending := env.observe()):
            break
        torch_records = torch_runner.act(pending, greedy, np.random.default_rng(step))
        compiled_records = compiled_runner.act(pending, greedy, np.random.default_rng(step))
        for expected, actual in zip(torch_records, compiled_records, strict=True):
            assert expected.actions.choice.tolist() == actual.actions.choice.tolist()
            assert expected.actions.value == pytest.approx(actual.actions.value, abs=1e-4)
            assert expected.log_prob == pytest.approx(actual.log_prob, abs=1e-4)
            assert expected.value == pytest.approx(actual.value, abs=1e-4)
        env.step([record.actions for record in torch_records])


def far_out_of_range(indices):
    return indices + 10**9


def twice_as_wide(array):
    return np.hstack([array, array])


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("nodes", far_out_of_range),
        ("nodes", lambda nodes: -1 - nodes),
        ("nodes", twice_as_wide),
        ("agent", far_out_of_range),
        ("features", twice_as_wide),
        ("features", lambda features: features[:-1]),
        ("context", twice_as_wide),
        ("state", twice_as_wide),
        ("offsets", far_out_of_range),
        ("edges", lambda edges: edges._replace(source=far_out_of_range(edges.source))),
        ("edges", lambda edges: edges._replace(offsets=edges.offsets * 2)),
        ("edges", lambda edges: edges._replace(weight=edges.weight[:1])),
    ],
)
def test_the_compiled_head_refuses_decisions_that_point_outside_its_arrays(field, damage):
    policy, env, graphs = policy_env_graphs("jobshop", ["9x2", "14x4"])
    (head,) = PolicyRunner(policy, env, graphs, learning=True)._compiled_heads
    (decisions,) = env.observe()
    decisions = decisions._replace(edges=env.live_edges(decisions))
    damaged = decisions._replace(**{field: damage(getattr(decisions, field))})
    with pytest.raises(ValueError, match="do not fit its schema"):
        head(damaged, np.arange(2))
