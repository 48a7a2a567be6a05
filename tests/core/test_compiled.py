import subprocess
import sys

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
