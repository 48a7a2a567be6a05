"""Training on several cores, whose processes share each update."""

import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe
from unittest import mock

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

import graphsched
from graphsched.core.errors import InputError
from graphsched.core.registry.plugins import REGISTERED
from graphsched.nn.model import LATEST, read_model
from graphsched.processes.peers import Peers
from graphsched.rl.guards import DivergenceError
from graphsched.rl.learner import Learner
from graphsched.training.cores import LocalProcessGroup, rank_count
from graphsched.training.distributed import ProcessGroup
from graphsched.training.recipe import resolve
from graphsched.training.trainer import Trainer

SMALL = {"sizes": ["4x3"], "ppo": {"instances": 4, "minibatches": 2}, "validation": {"instances": 2}}


def latest_weights(folder):
    return parameters_to_vector(graphsched.load_model(folder / LATEST).policy.parameters())


def on_ranks(count, function):
    pipes = [Pipe() for _ in range(count - 1)]
    links = [[first for first, _ in pipes], *([second] for _, second in pipes)]
    groups = [LocalProcessGroup(Peers(rank, count, connections)) for rank, connections in enumerate(links)]
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(function, groups))


def test_ranks_get_the_mean_gradient_and_the_leader_s_values():
    def communicate(group):
        on_all, on_last, on_none = weights = [torch.nn.Parameter(torch.zeros(10**5)) for _ in range(3)]
        on_all.grad = torch.full_like(on_all, 1.0 + group.rank)
        on_last.grad = torch.full_like(on_last, 9.0) if group.rank == 2 else None
        group.average_gradients(weights)
        gradients = on_all.grad.unique().item(), on_last.grad.unique().item(), on_none.grad
        times = group.agreed_seconds(10.0 + group.rank, 2.0**group.rank)
        figures = group.figures_by_update(group.rank, {"loss": 3.0 * group.rank})
        return gradients, group.from_leader(lambda: group.rank), times, figures

    assert on_ranks(3, communicate) == [((2.0, 3.0, None), 0, (10.0, 7.0), [(3, {"loss": 3.0})])] * 3


def test_two_ranks_make_two_updates_with_each_other_s_gradients_in_turn():
    def gradients_of_steps(group):
        trainer, steps = Trainer(resolve({"problem": "jobshop", **SMALL}), group), []
        weight = next(trainer.model.policy.parameters())
        trainer.optimizer.register_step_pre_hook(lambda *_: steps.append(weight.grad.tolist()))
        while trainer.progress.update < 2:
            trainer.update()
        return steps

    first, second = on_ranks(2, gradients_of_steps)
    assert first == second
    assert len(first) == len(gradients_of_steps(ProcessGroup())) == 4


@pytest.mark.parametrize(("updates", "expected"), [(2, [50.5, 505.0]), (1, [50.5])])
def test_the_even_ranks_have_the_first_update_and_the_odd_ones_the_second(updates, expected):
    def in_turn(group):
        weight, earlier = torch.nn.Parameter(torch.zeros(1)), []
        weight.grad = torch.tensor([10.0**group.rank])
        group.average_gradients([weight], (), updates, lambda _: earlier.append(weight.grad.item()))
        return [*earlier, weight.grad.item()], group.figures_by_update(group.rank, {"loss": group.rank})

    assert on_ranks(4, in_turn) == [(expected, [(2, {"loss": 1}), (4, {"loss": 2})])] * 4


def test_two_updates_at_once_never_pass_a_validation_or_the_last_update():
    def numbers(group):
        recipe = {"problem": "jobshop", **SMALL, "updates": 6, "validation": {"instances": 1, "every": 5}}
        trainer = Trainer(resolve(recipe), group)
        return [[row["update"] for row in trainer.update()] for _ in range(4)]

    assert on_ranks(2, numbers) == [[[1, 2], [3, 4], [5], [6]]] * 2


@pytest.mark.parametrize("count", [2, 3, 4])
def test_trading_evens_out_the_work_and_every_instance_is_played_once(count):
    sizes = np.random.default_rng(count).integers(1, 100, (count, 12))
    sizes[0] *= 3

    def trade(group):
        own = [(group.rank, position) for position in range(12)]
        return list((dict(enumerate(own)) | group.traded_instances(own, sizes[group.rank].tolist())).values())

    held = on_ranks(count, trade)
    assert sorted(itertools.chain(*held)) == list(np.ndindex(sizes.shape))
    totals = [sum(sizes[instance] for instance in own) for own in held]
    assert max(totals) < 1.15 * min(totals)


def test_a_bad_instance_that_is_made_while_waiting_fails_only_its_own_update(monkeypatch):
    class AlwaysWaiting(ProcessGroup):
        def average_gradients(self, weights, idle_work=(), **_):
            monkeypatch.setattr(trainer.problem, "graph", mock.Mock(side_effect=InputError("bad instance")))
            next(idle_work, None)

    trainer = Trainer(resolve({"problem": "jobshop", **SMALL}), AlwaysWaiting())
    trainer.update()
    with pytest.raises(InputError, match="bad instance"):
        trainer.update()


def test_a_seed_fixes_the_weights_across_a_signal_and_the_work_is_that_of_one_core(tmp_path):
    def train(name, threads, **settings):
        decisions = []
        record = {"on_update": lambda _, metrics: decisions.append(metrics["decisions"])}
        graphsched.train(
            "jobshop", out=tmp_path / name, threads=threads, updates=4, **SMALL | record | settings
        )
        return decisions

    def interrupt(_, metrics):
        if metrics["update"] == 2:
            signal.raise_signal(signal.SIGINT)

    decisions = train("whole", 2)
    with pytest.warns(graphsched.InputWarning, match="stopped by a signal after 2 updates"):
        train("halves", 2, on_update=interrupt)
    train("halves", 2, resume=True)
    assert torch.equal(latest_weights(tmp_path / "whole"), latest_weights(tmp_path / "halves"))
    assert len(decisions) == len(set(decisions)) == 4
    assert decisions[-1] == pytest.approx(train("one", 1)[-1], rel=0.2)  # Some steps have nothing to decide.
    assert not torch.equal(latest_weights(tmp_path / "whole"), latest_weights(tmp_path / "one"))


@pytest.mark.parametrize(
    ("mishap", "error", "message"),
    [
        (lambda loss: loss / 0, DivergenceError, "diverged in update 3: the loss is not finite"),
        (lambda _: os._exit(1), ChildProcessError, "has ended unexpectedly"),
    ],
)
def test_a_user_s_learner_trains_on_two_cores_and_a_mishap_in_the_other_process_ends_the_run(
    mishap, error, message, tmp_path, monkeypatch
):
    leader, shares = os.getpid(), []

    class Unlucky(Learner):
        distributed = True
        updates = 0

        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.networks.register_buffer("made_in", torch.tensor(os.getpid()))

        def update(self, batch):
            assert self.networks.made_in == leader  # Every process starts from the leader's weights.
            self.updates += 1
            shares.append((len(batch.instances), self.settings.instances))
            loss = batch.score(batch.play()).log_prob.mean()
            batch.step(mishap(loss) if os.getpid() != leader and self.updates == 3 else loss)

    monkeypatch.setitem(REGISTERED.learners, "unlucky", Unlucky)
    recipe = {"sizes": ["3x3"], "unlucky": {"instances": 6}, "validation": {"instances": 2, "every": 1}}
    with pytest.raises(error, match=message):
        graphsched.train("jobshop", out=tmp_path, algorithm="unlucky", updates=9, threads=2, **recipe)
    assert shares == [(6, 6)] * 3
    assert read_model(tmp_path / LATEST).notes["update"] == 2


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"threads": 1}, 1),
        ({"threads": 2}, 2),
        ({"threads": 3}, 3),
        ({"threads": 16}, 8),  # Two updates, each of 24 instances in 6 minibatches.
        ({"threads": 13, "ppo": {"minibatch_by": "decision"}}, 12),
        ({"threads": 4, "ppo": {"instances": 25}}, 2),
        ({"threads": 8, "ppo": {"instances": 4, "minibatches": 1, "repeats": 1}}, 4),
        ({"threads": 2, "algorithm": "maddpg"}, 1),
        ({"threads": 2, "device": "cuda"}, 1),
    ],
)
def test_processes_are_as_many_as_can_share_every_minibatch(settings, expected):
    assert rank_count([resolve({"problem": "jobshop", **settings})]) == expected


def test_a_plug_in_that_cannot_be_pickled_trains_in_one_process(monkeypatch):
    monkeypatch.setitem(REGISTERED.encoders, "locked", threading.Lock())
    assert rank_count([resolve({"problem": "jobshop", "threads": 2})]) == 1
