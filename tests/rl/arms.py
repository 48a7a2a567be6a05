"""Arms, a problem whose policy gradients can be worked out by hand.

An instance is {"costs": [...]}. An episode pulls PULLS arms, and pays each pull's cost. The
environment can follow a solution, which is the list of the arms that were pulled.
"""

from typing import ClassVar

import numpy as np
import torch

from graphsched.core import Actions, Decisions, Graph, Outcome, Report, Role, Schema
from graphsched.core.registry.learners import get_learner
from graphsched.nn.policy import Policy
from graphsched.nn.settings import NetworkSettings
from graphsched.rl.learner import Batch
from tests.toy import Relay

PULLS = 2


class ArmsEnv:
    def __init__(self, instances, repeats):
        self.costs = np.repeat([instance["costs"] for instance in instances], repeats, axis=0)
        self.stream_episode = np.arange(len(self.costs))
        self.lengths = np.full(len(self.costs), PULLS)
        self.repeats, self.pulls = repeats, []

    def observe(self):
        (count, arms), episodes = self.costs.shape, self.stream_episode
        nothing, nodes = np.zeros((count, 0), np.float32), np.tile(np.arange(arms), count)[:, None]
        candidates = arms * np.arange(count + 1), nodes, np.float32(self.costs).reshape(-1, 1)
        decisions = Decisions(0, episodes, episodes, 0 * episodes, nothing, nothing, *candidates)
        return [decisions] if len(self.pulls) < PULLS else []

    def step(self, actions):
        self.pulls.append(actions[0].choice)
        return Outcome(
            -self.costs[self.stream_episode, self.pulls[-1]], 1.0 * (len(self.pulls) < self.lengths)
        )

    def guide(self, solutions):
        arms = np.repeat(solutions, self.repeats, axis=0)
        return lambda decisions: Actions(arms[:, len(self.pulls)], np.empty(0, np.float32))

    def objectives(self):
        return self.costs[self.stream_episode, self.pulls].sum(axis=0)

    def solution(self, episode):
        return [int(pull[episode]) for pull in self.pulls]


class Arms(Relay):
    name = "arms"
    schema = Schema(nodes={"arm": 1}, edges={}, roles=(Role("pull", ("arm",), features=1),))
    recipe: ClassVar = {"sizes": [5], "network": {"width": 4, "depth": 0}, "validation": {"instances": 16}}
    baselines: ClassVar = {
        "cheapest": lambda instance, rng: [int(np.argmin(instance["costs"]))] * PULLS,
        "dearest": lambda instance, rng: [int(np.argmax(instance["costs"]))] * PULLS,
    }
    best_baseline = "cheapest"

    def generate(self, a, b, rng, settings):
        return {"costs": rng.uniform(0.1, 2, a).tolist()}

    def graph(self, instance):
        return Graph({"arm": np.ones((len(instance["costs"]), 1), np.float32)}, {})

    def env(self, instances, repeats, rng, settings):
        return ArmsEnv(instances, repeats)

    def check(self, instance, solution):
        return Report(sum(instance["costs"][arm] for arm in solution), {})


ARMS = Arms()
COSTS = np.array([[1.0, 2.0, 4.0], [3.0, 0.5, 0.0]])


def gradient_of_one_update(algorithm, monkeypatch, **settings):
    """Let a learner take one step on the instances of COSTS.

    Returns:
        The gradient of its loss by each instance's logits [instances, arms], the probabilities in that shape,
        and how often each episode pulled each arm [instances, repeats, arms].
    """
    instances = [{"costs": costs} for costs in COSTS]
    graphs = list(map(ARMS.graph, instances))
    policy, logits = (
        Policy.for_graph(ARMS.schema, NetworkSettings(depth=0), graphs[0]),
        torch.zeros(COSTS.shape),
    )
    logits += torch.tensor([0.5, 0.0, -0.5])
    score = policy.score

    def score_by_table(encoding, decisions, graph_index, with_critic):
        output, segments = score(encoding, decisions, graph_index, with_critic)
        return output._replace(logits=logits[decisions.episode // learner.settings.repeats].ravel()), segments

    monkeypatch.setattr(policy, "score", score_by_table)
    logits.requires_grad_()
    factory = get_learner(algorithm)
    learner = factory(ARMS, policy, factory.settings_class(minibatches=1, **settings))
    rng, optimizer = np.random.default_rng(1), torch.optim.SGD(policy.parameters())
    batch = Batch(instances, rng, 0.0, optimizer, lambda weights: None, learner, graphs, None, rng)
    learner.update(batch)
    ((record,),) = (rollout.records for rollout in batch.rollouts)
    pulls = np.eye(3)[record.actions.choice].reshape(PULLS, len(COSTS), -1, 3).sum(axis=0)
    return logits.grad.numpy(), logits.detach().softmax(1).numpy(), pulls
