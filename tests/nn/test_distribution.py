"""Sampling a candidate, and the likelihood of a choice."""

import numpy as np
import pytest
import torch

from graphsched.core import Role
from graphsched.nn.distribution import log_prob_and_entropy
from graphsched.nn.fast.sampling import sample
from graphsched.nn.heads import HeadOutput
from graphsched.nn.segments import Segments

CHOICE_ROLE = Role("choose", ("node",), features=1)
EMPTY = torch.empty(0)


def test_samples_follow_the_softmax_of_their_own_candidates():
    logits, draws = torch.tensor([0.0, 1.0, -1e4, 2.0]), 200_000
    actions, log_prob = sample(
        CHOICE_ROLE,
        logits.repeat(draws).numpy(),
        mean=None,
        log_std=None,
        offsets=np.arange(draws + 1) * 4,
        greedy=np.zeros(draws, bool),
        rng=np.random.default_rng(0),
    )
    frequency = np.bincount(actions.choice, minlength=4) / draws
    assert frequency == pytest.approx(logits.softmax(0).numpy(), abs=0.004)
    assert frequency[2] == 0
    assert log_prob == pytest.approx(logits.log_softmax(0).numpy()[actions.choice], abs=1e-5)


def test_log_prob_and_entropy_match_torch_and_have_finite_gradients_at_the_extremes():
    logits = torch.tensor([5.0, 0.3, -0.2, 1.0, 900.0, -900.0], requires_grad=True)
    sizes, chosen, chosen_within_decision = [1, 3, 2], torch.tensor([0, 2, 4]), [0, 1, 0]
    segments = Segments.from_sizes(np.array(sizes), torch.device("cpu"))
    output = HeadOutput(logits, EMPTY, EMPTY, EMPTY)
    log_prob, entropy = log_prob_and_entropy(CHOICE_ROLE, output, segments, chosen, EMPTY)

    expected = [torch.distributions.Categorical(logits=part) for part in logits.split(sizes)]
    expected_log_prob = [
        each.logits[choice] for each, choice in zip(expected, chosen_within_decision, strict=True)
    ]
    torch.testing.assert_close(entropy, torch.stack([each.entropy() for each in expected]))
    torch.testing.assert_close(log_prob, torch.stack(expected_log_prob))
    (log_prob + entropy).sum().backward()
    assert logits.grad.isfinite().all()
