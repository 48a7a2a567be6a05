"""Run every example of the manual. Commands get small stand-ins for their files, and small budgets."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path
from unittest import mock

import pytest

import graphsched
from graphsched.core import bundled, get_problem
from graphsched.core.registry.plugins import REGISTERED
from graphsched.studies.design import design_of
from tests.running import run

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TUTORIAL = PAGES.pop("tutorial.md")
"""Its steps build on each other, so it has a test of its own."""
TNTP_LINKS = "".join(
    f"{node} {node + 1} 900 1 6 0.15 4 ;\n{node + 1} {node} 900 1 6 0.15 4 ;\n" for node in range(1, 18)
)
"""A chain of 18 nodes, joined by roads in both directions."""
SMALL_RUN = 'updates = 1\nsizes = ["4x2"]\nppo.instances = 2\nvalidation.instances = 1\n'
STAND_INS = {
    "FR_2023_hourly.csv": "time,intensity\n2023-03-08,50\n2023-04-08,60\n",
    "SiouxFalls_net.tntp": f"<END OF METADATA>\n{TNTP_LINKS}",
    "SiouxFalls_trips.tntp": "Origin 1\n18 : 500;\n",
    "mk01.fjs": "2 2 1.5\n1 2 1 3 2 4\n2 1 2 2 2 1 1 2 5\n",
    "jobshop1.txt": "instance ft06\n2 2\n0 3 1 2\n1 4 0 1\ninstance ft10\n1 1\n0 1\n",
    "sites.csv": "id,lat,lon\n10003026,0,0\n10003027,0,0.001\n",
    "users.csv": "lat,lon\n0,0\n",
    "mymodel.py": "def payoffs(prices):\n    return prices * (3 - prices)\n",
    "train/smoke.toml": f'problem = "jobshop"\nseeds = [0]\ntest.instances = 2\n{SMALL_RUN}',
    "train/joint.toml": f'problems = ["workflow", "edge"]\n{SMALL_RUN}',
    "train/reference-workflow.toml": f'problem = "workflow"\n{SMALL_RUN}generator.preset = "reference"\n',
    "train/reference-timetable.toml": (  # An untrained model would leave classes unplaced.
        f'problem = "timetable"\ninit = "{bundled("models", "timetable")}"\n'
        f'{SMALL_RUN}env.reward = "reference"\n'
    ),
    "train/reference-edge.toml": (
        'problem = "edge"\nfeatures = "reference"\nupdates = 1\nsizes = ["4x2"]\n'
        "ddpg.instances = 2\nddpg.steps = 1\nvalidation.instances = 1\n"
    ),
    "datasets/jobshop.toml": 'problem = "jobshop"\ntrain = {sizes = ["3"], count = 2}\n',
}
"""The content of each file that the manual's commands name but do not show."""
NOT_RUNNABLE = re.compile(r"PROBLEM|RECIPE|--scheduler|^torchrun|tardiness")
"""Synopses, and commands that need a cluster or an installation. Only their flags are checked here."""


def all_code_blocks(text):
    """Return the language and the code of each fenced block in some Markdown."""
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)


def code_blocks(page, language):
    return [code for block_language, code in all_code_blocks(PAGES[page]) if block_language == language]


def commands(page):
    """Return the graphsched commands in a page's plain blocks. An indented line continues the one above."""
    lines = re.sub(r"\n +", " ", "".join(code_blocks(page, ""))).splitlines()
    return [line for line in lines if re.match(r"(torchrun .*)?graphsched ", line)]


def replace_all(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def small_budget(command, arguments):
    """Return the flags that make a command quick. Only a result that may be poor gets a time limit."""
    if command == "train":
        return ["--updates", "1"]
    if command not in ("solve", "compare") or "--iterations" in arguments:
        return []
    if arguments[0] == "timetable":  # It must place every class, however slow the machine is.
        return ["--iterations", "8" if "hierarchical" in arguments else "20000", "--time-limit", "600"]
    return ["--time-limit", "0.1"]


def flags_in(text):
    return set(re.findall(r"--[\w-]+", text))


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """The manual's own example files, under the names that its commands use."""
    monkeypatch.chdir(tmp_path)
    fleet, coverage = code_blocks("edge-formats.md", "toml")
    shown_in_the_manual = {
        "montage.json": code_blocks("formats.md", "csv")[0],
        "cluster.toml": code_blocks("formats.md", "toml")[0],
        "fleet.toml": fleet.replace("3200.0", "400.0"),
        "covered.toml": f"max_wait = 9\nhorizon = 99\n{coverage}",
        "trace.json": code_blocks("edge-formats.md", "json")[0],
        "game.toml": code_blocks("pricing-formats.md", "toml")[0],
    }
    for name, text in (STAND_INS | shown_in_the_manual).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    for name in ("hall.csv", "a100.csv"):
        shutil.copy(bundled("datasets", "examples", "edge", "hall.csv"), name)
    get_problem("timetable").write(graphsched.generate("timetable", "40x10")[0], Path("term"))
    shutil.copy("term.xml", "muni-fi-spr16.xml")


PYTHON_EXAMPLES = [
    pytest.param(code, id=f"{page}-{index}")
    for page in PAGES
    for index, code in enumerate(code_blocks(page, "python"))
]


@pytest.mark.parametrize("code", PYTHON_EXAMPLES)
def test_each_python_example_runs_and_prints_or_writes_something(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(REGISTERED.problems):  # An example may register a problem.
        exec(code, {})
    assert capsys.readouterr().out or any(tmp_path.iterdir())


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_each_command_runs(page, example_files, capsys):
    for line in commands(page):
        text = line.split("graphsched ", 1)[1]
        text = replace_all(text, {"--count 1000": "--count 10", "workers 8": "workers 1"})
        command, *arguments = shlex.split(text, comments=True)
        if NOT_RUNNABLE.search(line):
            problem = ["pricing"] if "pricing" in arguments else []  # The help then lists its flags too.
            assert run(command, *problem, "--help") == 0
            assert flags_in(text) <= flags_in(capsys.readouterr().out)
        else:
            status = run(command, *arguments, *small_budget(command, arguments))
            # A game does not converge in so short a time.
            assert status == 0 or (status == 1 and arguments[0] == "pricing"), (line, capsys.readouterr().err)


def test_the_example_files_that_no_command_reads(example_files):
    assert len(graphsched.read("edge", "covered.toml").servers) == 2
    assert get_problem("edge").read_solution(Path("trace.json")).end.tolist() == [5.9]
    (study,) = code_blocks("studies.md", "toml")
    assert len(design_of(tomllib.loads(study), Path("study.toml")).cells) == 3 * (6 + 12)
    (entry_points,) = code_blocks("extending.md", "toml")
    assert entry_points in (ROOT / "examples/tardiness/pyproject.toml").read_text()


def test_the_tutorial_runs_from_top_to_bottom(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("train").mkdir()
    smaller_budgets = {
        "count 500": "count 10",
        "00450": "00009",  # The number of a test instance in the smaller dataset.
        "updates 100": "updates 1",
        "limit 1": "limit 0.1",
        "size, 20,": "size, 1,",
        "100x20": "12x6",
    }
    for language, code in all_code_blocks(replace_all(TUTORIAL, smaller_budgets)):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            assert code in (ROOT / "train/tutorial.toml").read_text()
            one_update = code.replace("updates = 20", "updates = 1").replace("[0, 1, 2]", "[0]")
            Path("train/tutorial.toml").write_text(one_update.replace("[60, 12]", "[2, 2]"))
        elif language == "":
            assert run(*shlex.split(code)[1:]) == 0
    assert "of mwkr's makespan" in capsys.readouterr().out
    assert Path("schedule.png").exists()
    assert "| scan | none |" in Path("runs/ablation/tables.md").read_text()
