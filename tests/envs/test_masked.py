"""The Gymnasium wrapper, on the built-in problems and on two that are written outside the package."""

import copy
import pickle
from unittest import mock

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import SyncVectorEnv
from torch_geometric.data import Batch, HeteroData

import graphsched
from examples.tardiness.tardiness import Tardiness
from graphsched import InputError, InputWarning
from graphsched.core import Feature, Features, Role, Schema, get_problem
from graphsched.core.registry.plugins import REGISTERED
from graphsched.problems.jobshop.instance import Shop
from tests.toy import Relay, RelayEnv

SIZES = {"workflow": "6-9x3", "jobshop": "4x3", "timetable": "6x2", "tardiness": "4-6", "relay": "2-3x2-4"}
CASES = [(name, "expert") for name in SIZES] + [
    (name, "raw") for name in ("workflow", "jobshop", "timetable")
]
JOBS = np.array([[2.0, 2, 1], [3, 4, 2], [5, 6, 3], [1, 9, 4], [4, 1, 5]])
"""The time, due date and weight of five jobs."""

# Gymnasium advises against unbounded actions, but the protocol's continuous actions are any real numbers.
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*Box action space", "ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def _tardiness():
    with mock.patch.dict(REGISTERED.problems, tardiness=Tardiness()):
        yield


def random_action(space, mask):
    return space.sample(mask if isinstance(space, spaces.Discrete) else {"choice": mask, "value": None})


def play_on(env, seed=0):
    """Play to the end at random, and return every step's result."""
    env.action_space.seed(seed)
    steps = []
    while env.action_masks().any():
        steps.append(env.step(random_action(env.action_space, env.action_masks().astype(np.int8))))
    return steps


@pytest.mark.parametrize(("name", "features"), CASES)
def test_gymnasium_accepts_it_and_the_checker_its_solutions(name, features):
    env = graphsched.make_env(name, size=SIZES[name], features=features, sparse_reward=True)
    check_env(env, skip_render_check=True)
    for seed in range(3):
        env.reset(seed=seed)
        observations, rewards, terminations, truncations, infos = zip(*play_on(env), strict=True)
        report = graphsched.check(name, env.instance, infos[-1]["solution"])
        assert len(report.violations) == report.shortfalls
        assert infos[-1]["objective"] == pytest.approx(report.objective)
        assert (infos[-1]["shortfall_cost"] > 0) == (report.shortfalls > 0)
        assert rewards[-1] == pytest.approx(-report.objective - infos[-1]["shortfall_cost"])
        assert not any(rewards[:-1] + terminations[:-1] + truncations) and terminations[-1]
        for observation, info in zip(observations, infos, strict=True):
            assert observation in env.observation_space
            assert np.array_equal(observation["action_mask"], info["action_mask"])


@pytest.mark.parametrize(("name", "features"), CASES)
def test_it_runs_through_several_episodes_in_a_vector_environment(name, features):
    vector = SyncVectorEnv([lambda: graphsched.make_env(name, size=SIZES[name], features=features)] * 2)
    observations, _ = vector.reset(seed=0)
    vector.action_space.seed(0)
    objectives = []
    while len(objectives) < 4:
        actions = vector.action_space.sample()
        first_valid = observations["action_mask"].argmax(axis=1)
        actions = actions | {"choice": first_valid} if isinstance(actions, dict) else first_valid
        observations, _, terminated, _, infos = vector.step(actions)
        assert not infos.get("invalid_action", np.zeros(1)).any()
        objectives += [infos["objective"][index] for index in np.flatnonzero(terminated)]
    assert np.isfinite(objectives).all()


@pytest.mark.parametrize(("name", "features"), CASES)
def test_a_copy_in_mid_episode_goes_on_alone_and_alike(name, features):
    env = graphsched.make_env(name, size=SIZES[name], features=features)
    observation, _ = env.reset(seed=1)
    for _ in range(2):
        observation, *_ = env.step(random_action(env.action_space, observation["action_mask"]))
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    play_on(copy.deepcopy(env), seed=5)  # This must leave the others where they are.
    expected = play_on(env)
    assert expected
    next_episode = env.reset()
    for each in copies:
        assert data_equivalence(play_on(each), expected, exact=True)
        assert data_equivalence(each.reset(), next_episode, exact=True)


@pytest.mark.parametrize(("name", "features"), CASES)
def test_the_graph_has_the_schemas_types_and_every_candidates_nodes(name, features):
    env = graphsched.make_env(name, size=SIZES[name], features=features)
    schema = get_problem(name).with_features(features).schema
    roles = {role.name: role for role in schema.roles}
    observation, info = env.reset(seed=0)
    graphs = [env.graph()]
    while "solution" not in info:
        for column, node_type in enumerate(roles[info["role"]].candidate):
            assert np.isin(info["nodes"][info["action_mask"], column], graphs[-1][node_type].n_id).all()
        observation, *_, info = env.step(random_action(env.action_space, observation["action_mask"]))
        graphs.append(env.graph())
    for graph in graphs:
        assert isinstance(graph, HeteroData) and graph.validate()
        assert graph.metadata() == (list(schema.nodes), list(schema.edges))
        assert graph.num_node_features == {x: n + schema.live.get(x, 0) for x, n in schema.nodes.items()}
    assert Batch.from_data_list(graphs).num_graphs == len(graphs)
    first, last = ([x.tolist() for x in graph.x_dict.values()] for graph in (graphs[0], graphs[-1]))
    assert (first != last) == bool(schema.live or schema.follows_state)


def test_the_rewards_of_a_job_shop_on_a_worked_case():
    shop = Shop.of([[{0: 3}, {1: 2}], [{0: 1}, {1: 4}]])
    # Job 0 first gives a makespan of 9, and job 1 first 7. A machine's mean work is 5.
    for job, makespan in ((0, 9), (1, 7)):
        env = graphsched.make_env("jobshop", shop, features="raw")
        _, info = env.reset()
        total, done = 0.0, False
        while not done:
            jobs = (info["nodes"][:, 0] // 2).tolist()
            _, reward, done, _, info = env.step(jobs.index(job))
            total += reward
        assert (info["objective"], total) == (makespan, pytest.approx(-makespan / 5))


@pytest.mark.parametrize(
    ("name", "size", "settings"),
    [("workflow", "9x3", {}), ("jobshop", "5x4", {}), ("timetable", "12x1", {"students": 0})],
)
def test_the_return_on_one_instance_falls_linearly_with_the_objective(name, size, settings):
    env = graphsched.make_env(name, graphsched.generate(name, size, **settings)[0])
    costs, returns = [], []
    for seed in range(8):
        env.reset()
        _, rewards, _, _, infos = zip(*play_on(env, seed), strict=True)
        costs.append(infos[-1]["objective"] + infos[-1]["shortfall_cost"])
        returns.append(sum(rewards))
    assert len(set(costs)) > 2
    assert np.corrcoef(costs, returns)[0, 1] == pytest.approx(-1, abs=1e-9)


def test_agents_that_act_at_once_are_asked_in_turn_and_their_rewards_are_summed():
    env = graphsched.make_env("relay", {"agents": [0.5, 0.0], "slots": [0.25, 1.0]}, max_candidates=2)
    _, info = env.reset()
    asked, rewards = [], []
    for choice, values in [(1, [9, 0.5]), (0, [1, 9]), (0, [0.25, 0]), (0, [1.25, 3])]:
        asked.append((info["role"], info["agent"]))
        _, reward, done, _, info = env.step({"choice": choice, "value": values})
        rewards.append(reward)
    assert asked == [("aim", 0), ("aim", 1), ("price", 0), ("price", 1)]
    # The aims cost 0.75 and 1, and are paid a round late. The prices' mean squared errors are 0.5 and 2.5.
    assert rewards == [0, -0.75, 0, -1 - 0.5 - 2.5]
    assert done and info["objective"] == 4.75


def test_pages_reach_every_candidate():
    env = graphsched.make_env("tardiness", JOBS, max_candidates=3)
    with pytest.warns(InputWarning, match="5 candidates for 3 actions"):
        observation, info = env.reset()
    assert (info["nodes"][:, 0].tolist(), observation["has_next_page"]) == ([0, 1, -1], 1)
    observation, reward, *_, info = env.step(2)
    assert (info["nodes"][:, 0].tolist(), observation["has_next_page"], reward) == ([2, 3, 4], 0, 0)
    whole, _ = graphsched.make_env("tardiness", JOBS).reset()
    assert np.array_equal(observation["candidates"], whole["candidates"][2:])
    for action in (2, 2, 1, 2, 0, 0):
        *_, info = env.step(action)
    # The jobs end at 4, 5, 10, 12 and 15.
    assert (info["solution"], info["objective"]) == ([4, 3, 2, 0, 1], 5 * 3 + 3 * 4 + 1 * 10 + 2 * 11)


def test_continuous_actions_are_gathered_over_the_pages():
    env = graphsched.make_env("relay", {"agents": [0.0], "slots": [1.0, 2.0, 3.0]}, max_candidates=2)
    with pytest.warns(InputWarning):
        env.reset()
    for choice, values in [(1, [7, 7]), (0, [0.5, 7]), (0, [4, 7]), (0, [5, 6])]:
        *_, info = env.step({"choice": choice, "value": values})
    assert info["solution"] == {"aims": [[1, 0.5]], "prices": [[4, 5, 6]]}


def test_a_masked_action_changes_nothing_and_a_nan_is_refused():
    env = graphsched.make_env("tardiness", JOBS, max_candidates=7)
    before, _ = env.reset()
    for action in (5, 7, -1):
        after, reward, done, _, info = env.step(action)
        assert data_equivalence(before, after) and (reward, done, info["invalid_action"]) == (0, False, True)
    relay = graphsched.make_env("relay", size="2x2", max_candidates=2)
    with pytest.raises(InputError, match="value: needs 2 finite numbers"):
        relay.step({"choice": 0, "value": [np.nan, 0]})


def test_an_episode_that_stops_without_a_discount_of_0_is_truncated():
    class Endless(RelayEnv):
        def step(self, actions):
            return super().step(actions)._replace(discount=np.ones(1))

    with mock.patch.object(Relay, "env", lambda self, instances, repeats, *_: Endless(instances, repeats)):
        assert play_on(graphsched.make_env("relay", size="1x2"))[-1][2:4] == (False, True)


def test_the_raw_tier_hides_the_expert_features_of_a_users_problem():
    def with_expert_first(features):
        return Features(Feature("made_by_hand", "", "expert"), *features.columns[1:])

    (role,) = Tardiness.schema.roles
    nodes = {"job": with_expert_first(Tardiness.schema.nodes["job"])}
    schema = Schema(
        nodes, Tardiness.schema.edges, (Role("next", ("job",), with_expert_first(role.features)),)
    )
    with mock.patch.object(Tardiness, "schema", schema):
        for tier, shown in (("expert", [True] * 3), ("raw", [False, True, True])):
            env = graphsched.make_env("tardiness", JOBS, features=tier)
            assert env.reset()[0]["candidates"].any(axis=0).tolist() == shown
            assert env.graph()["job"].x.any(dim=0).tolist() == shown


def test_each_setting_reaches_the_generator_the_reader_or_the_environment():
    env = graphsched.make_env("workflow", size="8x5", preset="reference", idle_energy=True, urgent_tasks=3)
    env.reset(seed=0)
    assert (len(env.instance.cluster.hosts), env.instance.goal.idle_energy) == (4, True)
    assert env.action_space == spaces.Discrete(3 * 5)


def test_a_file_is_played_from_the_start_or_at_one_reset(write):
    path = write("shop.txt", "2 2\n0 3 1 2\n0 1 1 4\n")
    env = graphsched.make_env("jobshop", size="4x3")
    env.reset(options={"instance": path})
    for each in (env, graphsched.make_env("jobshop", path)):
        assert play_on(each)[-1][-1]["objective"] in (7, 9, 10)
    env.reset()
    assert env.instance.jobs == 4
    (larger,) = graphsched.generate("workflow", "9x2")
    with pytest.raises(InputError, match="task_carbon_g: has 9 entries for this instance, but room for 4"):
        graphsched.make_env("workflow", size="4x2").reset(options={"instance": larger})


def test_the_render_modes(capsys):
    envs = {
        x: graphsched.make_env("tardiness", JOBS[:2], render_mode=x) for x in ("ansi", "human", "rgb_array")
    }
    envs["human"].reset()
    text = "tardiness: decision 1, next\n   0: job 0\n   1: job 1"
    assert (envs["ansi"].render(), capsys.readouterr().out) == (text, text + "\n")
    first_frame = envs["rgb_array"].render()
    play_on(envs["rgb_array"])
    last_frame = envs["rgb_array"].render()
    assert first_frame.shape == last_frame.shape and (first_frame != last_frame).any()
    check_env(envs["ansi"])  # It also makes the environment again in each of the modes.


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problem": "pricing"}, "static game"),
        ({"instance": "shop.txt", "size": "3x3"}, "not both"),
        ({"size": "big"}, "not a size"),
        ({"flexible": 1}, "flexible: is a setting of the generator"),
        ({"size": 3, "flexibel": 1}, "did you mean 'flexible'"),
        ({"features": "plain"}, "features"),
        ({"max_candidates": 1}, "max_candidates"),
        ({"size": 3, "render_mode": "rgb"}, "unknown render mode"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        graphsched.make_env(**{"problem": "jobshop", **arguments})
