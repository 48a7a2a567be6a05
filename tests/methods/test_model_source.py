"""The device on which a solve runs its model. `tests/nn/test_cuda.py` has the tests that need a GPU."""

import pytest

import graphsched
from graphsched import InputError
from graphsched.methods.model_source import ModelSource


@pytest.mark.parametrize(("device", "cause"), [("cuda:99", "not available"), ("gpu", "device")])
def test_a_missing_device_is_refused_before_any_work(device, cause):
    shops = graphsched.generate("jobshop", "3x3")
    with pytest.raises(InputError, match=cause):
        graphsched.solve("jobshop", shops[0], device=device)
    with pytest.raises(InputError, match=cause):
        graphsched.evaluate("jobshop", shops, methods="mwkr,policy", device=device)


def test_naming_the_cpu_changes_no_answer():
    expected = graphsched.solve("jobshop").objective
    for model in (None, graphsched.load_model("jobshop")):
        assert graphsched.solve("jobshop", model=model, device="cpu").objective == expected


def test_the_caller_s_model_stays_where_it_is():
    model = graphsched.load_model("jobshop")
    moved = ModelSource("jobshop", model, "meta").for_acting()
    assert (model.policy.device.type, moved.policy.device.type) == ("cpu", "meta")
    assert ModelSource("jobshop", None, "meta").for_acting().policy.device.type == "meta"
