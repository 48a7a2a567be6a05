"""The methods that solve a game with a network: a trained policy, or a learner that starts on this game.

For other problems, the library runs the checker after a method returns. These methods check their own answer
and return the report, because the evaluations of that check are counted as part of the run. Modules that
import torch are imported inside the functions, so that the baselines do without it.

A `Request` is one call of a method, with its problem, instance, seed and settings, and an `Answer` is the
solution with its report. A joint action is [agents, periods], scaled to [0, 1]. A check measures its
exploitability. A session holds the run's history, the evaluator's workers, and the budget of its checks.
"""

from typing import Any, cast

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.method import Answer, Request
from graphsched.games.check import build_report
from graphsched.games.problem import GameProblem
from graphsched.games.session import open_session


def run_policy(request: Request) -> Answer:
    """Let a trained model play the game, and return the least exploitable of its `samples` joint actions."""
    problem = cast(GameProblem[Any], request.problem)
    joint_actions = _model_actions(request, request.samples)
    # The history stores the method's name, and `from_model`: whether a trained model took part. A run can be
    # resumed only with the same two.
    with open_session(problem.game(request.instance), "policy", request, from_model=True) as session:
        return session.least_exploitable(joint_actions)


def run_learner(name: str, request: Request) -> Answer:
    """Learn an equilibrium from the game's evaluator by fictitious play.

    Args:
        name: The learner: "maddpg", "mfddpg" or "iddpg", for multi-agent, mean-field or independent DDPG.
        request: If it names a model, the learner starts at that model's greedy joint action.

    Returns:
        The solution, with its trace of exploitability over the run, and the report of its check.
    """
    problem = cast(GameProblem[Any], request.problem)
    settings, seed = request.settings, request.seed
    # `model_given` is whether the user passed --model. Without it the learner starts every action at 0.5, and
    # the shipped model is not used.
    start = _model_actions(request, samples=1)[0] if request.model_given else None
    game = problem.game(request.instance)
    with open_session(game, name, request, from_model=request.model_given) as session:
        from graphsched.methods.fictitious.assembly import build_learner
        from graphsched.methods.fictitious.learning import learn_equilibrium

        graph = problem.graph(request.instance)
        learner = build_learner(name, problem.schema, graph, game.shape, settings, seed, start)
        result = learn_equilibrium(learner, session, settings, seed)
        # `result.estimate` holds the joint action that was found (`actions`), and its exploitability as a
        # check measured it on the real evaluator. `critic_exploitability` is the last such figure that the
        # learner's Q-networks predicted, which is only reported. `diagnosis` says why the run did not
        # converge, and `divergence` how the learner diverged. Both may be None.
        estimate = result.estimate
        report = build_report(
            game, estimate, session.history, result.critic_exploitability, result.diagnosis, result.divergence
        )
        # `solution` makes the problem's own answer, such as prices. `trace` is the convergence trace.
        return Answer(game.solution(estimate.actions, result.trace, estimate.evaluation), report)


def _model_actions(request: Request, samples: int) -> list[np.ndarray]:
    """Return the model's greedy joint action and `samples - 1` sampled ones, without any evaluation."""
    # This loads the user's --model, or the shipped model if none was given.
    model = request.load_model()
    from graphsched.nn.runner import play, torch_threads

    problem = cast(GameProblem[Any], request.problem.with_features(model.features))
    instance = request.instance
    # A game that is only a black-box evaluator has no features for the network to read.
    if not problem.has_features(instance):
        # `no_features_reason` is the problem's own wording of that.
        raise InputError(f"{problem.no_features_reason}; use maddpg without --model")
    game = problem.game(instance)
    rng = np.random.default_rng(request.seed)
    # `samples` episodes, under `model.env`: the environment settings that the model was trained with.
    env = problem.rehearsal([instance], samples, rng, model.env)
    greedy = np.arange(samples) == 0  # The first episode takes the likeliest action, and the rest sample.
    # `play` runs every episode to its end, here on one CPU thread. `actions_of` turns a solution back into a
    # joint action.
    with torch_threads(1):
        play(model.policy, env, [problem.graph(instance)], greedy, rng)
    return [game.actions_of(env.solution(episode)) for episode in range(samples)]
