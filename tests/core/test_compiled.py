import ast
import subprocess
import sys
from pathlib import Path

import numpy as np

import graphsched

HELPER = "from graphsched.core.compiled import inline\n@inline\ndef answer():\n    return {}\n"
MAIN = """from graphsched.core.compiled import kernel
from helper import answer
@kernel
def ask():
    return answer()
print(ask(), sum(ask.stats.cache_hits.values()))
"""


def test_the_cache_is_reused_until_a_file_that_the_kernel_calls_changes(write):
    def run():
        return subprocess.check_output([sys.executable, "-B", write("main.py", MAIN)], text=True).split()

    write("helper.py", HELPER.format(1))
    assert [run(), run()] == [["1", "0"], ["1", "1"]]
    write("helper.py", HELPER.format(2))
    assert run() == ["2", "0"]


def calls_by_attribute_in_hot_functions():
    for path in Path(graphsched.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if {"hot", "inline"} & {ast.unparse(each) for each in getattr(node, "decorator_list", ())}:
                called = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
                yield from ((path, each) for each in called if isinstance(each, ast.Attribute))


def test_hot_functions_call_nothing_that_compiles_only_after_another_kernel():
    def is_scalar(call):
        owner, function = ast.unparse(call.value), getattr(np, call.attr, None)
        return owner == "math" or (owner == "np" and isinstance(function, np.ufunc | type))

    calls = list(calls_by_attribute_in_hot_functions())
    assert calls and [f"{path}:{call.lineno}" for path, call in calls if not is_scalar(call)] == []
