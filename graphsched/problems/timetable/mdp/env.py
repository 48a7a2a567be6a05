"""The timetabling environment, in which each class in turn chooses a time and a room.

An episode is one *pass* over the classes (see `episode`). The policy that plays it is called the Selector.

Observation: The acting class, and its candidates: exactly the pairs of a time and a room that break no hard
    rule with the classes placed so far.
Action: One of the candidates. A class that has none stays unplaced, and the pass goes on.
Reward: `EnvSettings` has its two forms. Under `cost`, an episode's classes share one reward stream. Under
    `reference`, each class has its own, and an episode's streams are in the order of the instance's classes.
End: After the last class's turn. The students are then moved to suit the timetable.

A `PlacementPass` is one episode. Its `choose` takes a candidate and returns the `cost` reward. Its
`candidate_count` is 0 once it has ended, and its `result` is then the timetable, with the objective as
`cost`. Its `partial` is the timetable so far, and its `domains` have the placements that the waiting classes
have left, and the rewards' unit as `unit`. In its `observation`, `nodes` has the timeslot node and the room
node of each candidate.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from graphsched.core.arrays import offsets_of
from graphsched.core.env import Actions, Decisions, LiveEdges, Outcome
from graphsched.core.settings import Settings
from graphsched.problems.timetable.mdp.build_arrays import arrays_of
from graphsched.problems.timetable.mdp.conversion import to_timetable
from graphsched.problems.timetable.mdp.episode import PlacementPass
from graphsched.problems.timetable.mdp.features import live_class_features
from graphsched.problems.timetable.mdp.partial_timetable import UNPLACED, empty_timetable, placements_of
from graphsched.problems.timetable.mdp.state import add_placements
from graphsched.problems.timetable.solution import Timetable


class EnvSettings(Settings):
    """The [env] table of a timetabling recipe."""

    reward: Literal["cost", "reference"] = "cost"
    """`cost` charges the team each added cost, and 60 units for an unplaced class, as soon as forward
    checking foresees it. A unit is a cost that one class's choice usually decides. `reference` pays each
    class its own reward, unscaled, at the end. It ignores the cost if all classes are placed."""


class VectorEnv:
    """Steps several passes in lockstep, under the protocol `graphsched.core.Env`.

    `observe` returns the decision of each running pass, all of the only role, 0. `step` takes the position of
    a candidate for each, and returns every stream's reward and every episode's discount, which is 0 once it
    has ended. `live_edges` gives those decisions' conflict edges, and `live` the live features of an
    episode's classes.

    Attributes:
        passes: The pass of each episode.
        stream_episode: The episode of each reward stream.
        lengths: The most decisions of each episode, which is its number of classes.
    """

    def __init__(self, passes: Sequence[PlacementPass], settings: EnvSettings) -> None:
        self.passes = passes
        self.lengths = np.array([len(each.term.classes) for each in passes])
        self._pays_reference_reward = settings.reward == "reference"
        stream_counts = self.lengths if self._pays_reference_reward else np.ones(len(passes), np.int64)
        self.stream_episode = np.repeat(np.arange(len(passes)), stream_counts)
        self._first_stream = offsets_of(stream_counts)
        self._running = [episode for episode, each in enumerate(passes) if each.candidate_count]

    def observe(self) -> list[Decisions]:
        if not self._running:
            return []
        passes = [self.passes[episode] for episode in self._running]
        observations = [each.observation for each in passes]
        episodes = np.array(self._running)
        agents = np.array([each.acting_class for each in passes])
        decisions = Decisions(
            role=0,
            episode=episodes,
            # Each decision's reward stream, and then the node that acts.
            stream=self._first_stream[episodes] + agents if self._pays_reference_reward else episodes,
            agent=agents,
            context=np.array([each.context for each in observations]),
            state=np.array([each.critic_features for each in observations]),
            # `offsets` groups the candidates, which are the rows of `nodes` and `features`, by decision.
            offsets=offsets_of(len(each.nodes) for each in observations),
            nodes=np.concatenate([each.nodes for each in observations]),
            features=np.concatenate([each.features for each in observations]),
        )
        return [decisions]

    def step(self, actions: Sequence[Actions]) -> Outcome:
        reward, discount = np.zeros(len(self.stream_episode)), np.zeros(len(self.passes))
        for episode, choice in zip(self._running, actions[0].choice.tolist(), strict=True):
            own_pass = self.passes[episode]
            if not 0 <= choice < own_pass.candidate_count:
                raise ValueError("each running episode needs the position of one of its candidates")
            cost_reward = own_pass.choose(choice)
            goes_on = own_pass.candidate_count > 0
            discount[episode] = goes_on
            if not self._pays_reference_reward:
                reward[episode] = cost_reward
            elif not goes_on:
                reward[self.stream_episode == episode] = _reference_rewards(own_pass)
        self._running = [episode for episode in self._running if discount[episode]]
        return Outcome(reward, discount)

    def live_edges(self, decisions: Decisions) -> LiveEdges:
        edges_by_episode = (self._conflict_edges(self.passes[episode]) for episode in self._running)
        counts, sources, weights, features = map(np.concatenate, zip(*edges_by_episode, strict=True))
        return LiveEdges(offsets_of(counts), sources, weights, features)

    def _conflict_edges(self, own_pass: PlacementPass) -> tuple[np.ndarray, ...]:
        """Return the number of edges into each candidate, and the edges' sources, weights and features."""
        return own_pass.conflict_edges()

    def live(self, episode: int) -> dict[str, np.ndarray]:
        own_pass = self.passes[episode]
        return {"class": live_class_features(own_pass.partial, own_pass.domains)}

    def objectives(self) -> np.ndarray:
        return np.array([each.result.cost for each in self.passes], float)

    def solution(self, episode: int) -> Timetable:
        return to_timetable(self.passes[episode].term, self.passes[episode].result)


def _reference_rewards(ended_pass: PlacementPass) -> np.ndarray:
    """Return float64 [classes]: each class's reward in the reference formulation, in the objective's unit.

        unplaced:  -Pmax
        placed:     Pmax - |U| / |L| * cost

    Pmax is the class's largest option penalty: the weighted penalty of its dearest time plus that of its
    dearest room. U are the unplaced classes and L all classes. `cost` is the timetable's weighted time, room
    and distribution penalties, without the students' conflicts. Nothing is scaled or squashed.
    """
    term = ended_pass.term
    arrays = arrays_of(term)
    placements = placements_of(ended_pass.partial)
    without_students = empty_timetable(arrays)
    # This places the classes, and sums the objective in the timetable's one row of `counters`.
    add_placements(arrays, without_students, placements)
    cost = without_students.counters["cost"][0]
    # A class's `times` and `rooms` map its options to their penalties.
    dearest_times = np.array([max(each.times.values(), default=0) for each in term.classes])
    dearest_rooms = np.array([max(each.rooms.values(), default=0) for each in term.classes])
    max_penalties = term.weights.time * dearest_times + term.weights.room * dearest_rooms
    is_unplaced = placements["time_option"] == UNPLACED
    return np.where(is_unplaced, -max_penalties, max_penalties - is_unplaced.mean() * cost)
