"""The PettingZoo environment."""

import copy

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from graphsched import InputError
from graphsched.problems.pricing.parallel import PricingParallelEnv
from tests.problems.pricing.town import town


def test_it_passes_pettingzoos_tests():
    parallel_api_test(PricingParallelEnv(town(), rounds=5), num_cycles=10)
    parallel_seed_test(lambda: PricingParallelEnv(town(), rounds=5))


def test_a_step_pays_the_payoffs_moves_the_belief_and_needs_every_action():
    env = PricingParallelEnv(town(), evaluator=lambda prices: prices.sum(axis=1))
    env.reset()
    # The stations play 0, 0.5 and 1 in all four periods, which are prices of 0.5, 1.25 and 2.
    observations, rewards, *_ = env.step(
        {name: np.full(4, index / 2) for index, name in enumerate(env.agents)}
    )
    assert rewards == {"market": 2.0, "depot": 5.0, "harbour": 8.0}
    assert observations["depot"][:, 0] == pytest.approx([0.475, 0.5, 0.525])
    with pytest.raises(InputError, match="'market' needs an action of 4"):
        env.step({})


def test_a_deep_copy_goes_on_alone_even_when_the_first_is_closed():
    env = PricingParallelEnv(town(), rounds=2)
    env.reset()
    actions = dict.fromkeys(env.agents, np.full(4, 0.25))
    env.step(actions)
    twin = copy.deepcopy(env)
    observations, rewards, *_ = env.step(actions)
    env.close()
    assert twin.agents and not env.agents
    twin_observations, twin_rewards, *_ = twin.step(actions)
    assert twin_rewards == rewards and np.array_equal(twin_observations["depot"], observations["depot"])
    twin.close()


@pytest.mark.parametrize("mode", [None, "ansi", "human"])
def test_each_render_mode_returns_or_prints_the_belief(mode, capsys):
    env = PricingParallelEnv(town(), render_mode=mode)
    env.reset()
    text = "\n".join(["belief after round 0", *(f"{name}: 1.25 1.25 1.25 1.25" for name in env.agents)])
    assert capsys.readouterr().out == (text + "\n" if mode == "human" else "")
    assert (env.render_mode, env.render()) == (mode, text if mode == "ansi" else None)
