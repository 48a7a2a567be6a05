"""The cache of compiled kernels, and the rules for the functions that kernels call.

The cache is tested with a small program, which prints its kernel's answer and its number of cache hits.
"""

import ast
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphsched

CALLEE_SOURCE = "from graphsched.core.compiled import inline\n@inline\ndef answer():\n    return {}\n"
PROGRAM_SOURCE = """from graphsched.core.compiled import kernel
from helper import answer
@kernel
def ask():
    return answer()
print(ask(), sum(ask.stats.cache_hits.values()))
"""


def test_the_cache_is_reused_until_a_file_that_the_kernel_calls_changes(write):
    def run():
        return subprocess.check_output(
            [sys.executable, "-B", write("main.py", PROGRAM_SOURCE)], text=True
        ).split()

    write("helper.py", CALLEE_SOURCE.format(1))
    assert [run(), run()] == [["1", "0"], ["1", "1"]]
    write("helper.py", CALLEE_SOURCE.format(2))
    assert run() == ["2", "0"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_rebuilt(suffix, write, tmp_path, monkeypatch):
    def answer_and_hits():
        ask = runpy.run_path(str(tmp_path / "main.py"), run_name="__main__")["ask"]
        return ask(), sum(ask.stats.cache_hits.values())

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    write("main.py", "from graphsched.core.compiled import kernel\n@kernel\ndef ask():\n    return 42\n")
    assert answer_and_hits() == (42, 0)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    whole = file.read_bytes()
    middle = len(whole) // 2
    one_wrong_byte = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:middle], b"garbage" * 99, one_wrong_byte):
        file.write_bytes(damaged)
        assert [answer_and_hits(), answer_and_hits()] == [(42, 0), (42, 1)]


@pytest.mark.parametrize(
    ("imports", "call"),
    [
        ("from ..rules.helper import answer", "answer()"),
        ("from shop.rules import helper", "helper.answer()"),
        ("import shop.rules.helper", "shop.rules.helper.answer()"),
    ],
)
def test_editing_a_callee_or_its_constant_in_another_folder_recompiles(imports, call, write, tmp_path):
    def run():
        command = [sys.executable, "-B", "-m", "shop.solvers.main"]
        return subprocess.check_output(command, text=True, cwd=tmp_path).split()

    for folder in ("rules", "solvers", "units"):
        (tmp_path / "shop" / folder).mkdir(parents=True)
    write(
        "shop/solvers/main.py",
        PROGRAM_SOURCE.replace("from helper import answer", imports).replace("answer()", call),
    )
    write("shop/units/scale.py", "SCALE = 10")
    helper = "from shop.units.scale import SCALE\n" + CALLEE_SOURCE
    write("shop/rules/helper.py", helper.format("SCALE"))
    assert run() == ["10", "0"]
    write("shop/rules/helper.py", helper.format("2 * SCALE"))
    assert run() == ["20", "0"]
    write("shop/units/scale.py", "SCALE = 7")
    assert run() == ["14", "0"]
    write("shop/solvers/unrelated.py", CALLEE_SOURCE.format(5))
    assert run() == ["14", "1"]


def dotted_calls_in_hot_functions():
    """Yield the file and the syntax node of each call such as `x.max()` in a `hot` or `inline` function."""
    for path in Path(graphsched.__file__).parent.rglob("*.py"):
        for function in ast.walk(ast.parse(path.read_text())):
            decorators = {ast.unparse(decorator) for decorator in getattr(function, "decorator_list", ())}
            if decorators & {"hot", "inline"}:
                callees = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
                yield from ((path, callee) for callee in callees if isinstance(callee, ast.Attribute))


def is_scalar_function(callee):
    """Say whether it is from `math`, or is a NumPy ufunc or scalar type. Those need no Numba runtime.

    Nor does a generator's `random`, which the job shop's search compiles with no kernel before it.
    """
    owner = ast.unparse(callee.value)
    if ast.unparse(callee) == "rng.random":
        return True
    return owner == "math" or (owner == "np" and isinstance(getattr(np, callee.attr, None), np.ufunc | type))


def test_hot_functions_call_nothing_that_compiles_only_after_another_kernel():
    calls = list(dotted_calls_in_hot_functions())
    assert calls
    assert [f"{path}:{callee.lineno}" for path, callee in calls if not is_scalar_function(callee)] == []
