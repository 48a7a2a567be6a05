"""A toy problem with all that workflows lack: several roles and agents, continuous actions, late rewards.

Each agent has a hidden target in every slot. It first picks a slot and a number (`aim`), is paid for
that only a step later, and at the end all agents price every slot at once (`price`). Episodes of one
batch are at different roles, since their numbers of agents differ. The optimum is 0.
"""

import json
from typing import ClassVar

import numpy as np

from graphsched.core import Decisions, Edges, Graph, Outcome, Problem, Report, Role, Schema

SCHEMA = Schema(
    nodes={"agent": 1, "slot": 1},
    edges={("agent", "uses", "slot"): 0, ("slot", "serves", "agent"): 1},
    roles=(
        Role("aim", ("slot",), features=1, context=1, agent="agent", action="choice+value"),
        Role("price", ("agent", "slot"), features=0, agent="agent", action="values"),
    ),
    live={"agent": 1},
    state=1,
)


def aim_cost(instance, agent, slot, value):
    return instance["slots"][slot] - min(instance["slots"]) + (value - instance["agents"][agent]) ** 2


def price_cost(instance, prices):
    return float(np.mean((np.array(prices) - instance["slots"]) ** 2))


class RelayEnv:
    def __init__(self, instances, repeats):
        self.instances = [instance for instance in instances for _ in range(repeats)]
        self.agents = np.array([len(instance["agents"]) for instance in self.instances])
        self.lengths = self.agents + 1
        self.stream_episode = np.repeat(np.arange(len(self.instances)), self.agents)
        self.first = np.cumsum(self.agents) - self.agents
        self.solutions = [{"aims": [], "prices": []} for _ in self.instances]
        self.owed, self.steps = np.zeros(len(self.stream_episode)), 0

    def _rows(self):
        aims = [(e, self.steps) for e in np.flatnonzero(self.steps < self.agents)]
        prices = [
            (e, agent) for e in np.flatnonzero(self.steps == self.agents) for agent in range(self.steps)
        ]
        return [(role, rows) for role, rows in enumerate((aims, prices)) if rows]

    def observe(self):
        pending = []
        for role, rows in self._rows():
            episode, agent = np.array(rows).T
            slots = [self.instances[e]["slots"] for e in episode]
            counts = [len(each) for each in slots]
            slot = np.concatenate([np.arange(count) for count in counts])
            nodes = np.column_stack([np.repeat(agent, counts), slot])[:, 1 - role :]
            features = np.concatenate(slots, dtype=np.float32)[:, None][:, : 1 - role]
            state = np.float32(self.steps / self.lengths[episode])[:, None]
            offsets, stream = np.cumsum([0, *counts]), self.first[episode] + agent
            pending.append(
                Decisions(role, episode, stream, agent, state[:, : 1 - role], state, offsets, nodes, features)
            )
        return pending

    def step(self, actions):
        reward, self.owed = self.owed, np.zeros(len(self.owed))
        for decisions, (choice, value) in zip(self.observe(), actions, strict=True):
            for row, (e, agent, stream) in enumerate(
                zip(decisions.episode, decisions.agent, decisions.stream, strict=True)
            ):
                values = value[decisions.offsets[row] : decisions.offsets[row + 1]].tolist()
                if decisions.role == 0:
                    self.solutions[e]["aims"].append([int(choice[row]), values[choice[row]]])
                    self.owed[stream] = -aim_cost(self.instances[e], agent, *self.solutions[e]["aims"][-1])
                else:
                    self.solutions[e]["prices"].append(values)
                    reward[stream] -= price_cost(self.instances[e], values)
        self.steps += 1
        return Outcome(reward, np.where(self.steps < self.lengths, 1.0, 0.0))

    def live(self, episode):
        return {"agent": np.float32(np.arange(self.agents[episode]) < self.steps)[:, None]}

    def objectives(self):
        return np.array(
            [Relay().check(*pair).objective for pair in zip(self.instances, self.solutions, strict=True)]
        )

    def solution(self, episode):
        return self.solutions[episode]


def _zeros(instance, rng):
    agents, slots = len(instance["agents"]), len(instance["slots"])
    return {"aims": [[0, 0.0]] * agents, "prices": [[0.0] * slots] * agents}


class Relay(Problem):
    name = "relay"
    schema = SCHEMA
    recipe: ClassVar = {
        "sizes": ["2-4x2-5"],
        "network": {"width": 16, "depth": 1},
        "ppo": {"instances": 12, "repeats": 4, "minibatches": 2, "entropy": 0.0},
        "validation": {"instances": 16},
    }
    baselines: ClassVar = {"zeros": _zeros}
    best_baseline = "zeros"

    def read(self, source, options):
        return source if isinstance(source, dict) else json.loads(source.read_text())

    def write(self, instance, stem):
        self.write_solution(instance, stem.with_suffix(".json"))
        return stem.with_suffix(".json")

    def inspect(self, instance):
        return {kind: len(values) for kind, values in instance.items()}

    def generate(self, a, b, rng, settings):
        return {"agents": rng.uniform(-1, 1, a).tolist(), "slots": rng.uniform(-1, 1, b or 3).tolist()}

    def graph(self, instance):
        nodes = {kind: np.float32(instance[f"{kind}s"])[:, None] for kind in SCHEMA.nodes}
        pairs = np.indices([len(x) for x in nodes.values()]).reshape(2, -1)
        uses = Edges(pairs, np.zeros((pairs.shape[1], 0), np.float32))
        return Graph(
            nodes, dict(zip(SCHEMA.edges, (uses, Edges(pairs[::-1], nodes["slot"][pairs[1]])), strict=True))
        )

    def env(self, instances, repeats, rng, settings):
        return RelayEnv(instances, repeats)

    def check(self, instance, solution):
        costs = [aim_cost(instance, agent, *aim) for agent, aim in enumerate(solution["aims"])]
        return Report(float(sum(costs) + sum(price_cost(instance, each) for each in solution["prices"])), {})

    def read_solution(self, path):
        return json.loads(path.read_text())

    def write_solution(self, solution, path):
        path.write_text(json.dumps(solution))

    def plot(self, instance, solution, figure):
        figure.subplots().imshow(solution["prices"])
