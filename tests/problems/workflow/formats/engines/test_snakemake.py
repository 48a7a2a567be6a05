"""Snakemake's job graph in both forms, with runtimes from a table or from benchmark files."""

import json

import pytest

import graphsched
from graphsched import InputError

LOG = "{'samples': 2} loaded\nBuilding DAG of jobs...\n"
LABELS = ["all", "merge", "merge", "align", "align", "align", "index"] + [
    rf"trim\nlane: {lane}\nsample: {sample}" for sample, lane in (("a", 1), ("a", 2), ("a_1", 1))
]
EDGES = [(1, 0), (2, 0), (3, 1), (4, 1), (5, 2), (6, 3), (6, 4), (6, 5), (7, 3), (8, 4), (9, 5)]
LANES = ["lane=1:sample=a", "lane=2:sample=a", "lane=1:sample=a_1"]
IDS = ["all", "merge:sample=a", "merge:sample=a_1", *(f"align:{lane}" for lane in LANES), "index"]
IDS += [f"trim:{lane}" for lane in LANES]
BY_RULE = "rule,runtime,threads,mem_mb\nindex,10,,\ntrim,20,2,100\nalign,30,3.5,200\nmerge,40,1,\n"
BENCHMARK = "s\th:m:s\tmax_rss\tmax_vms\tcpu_time\n"


def dot(labels=LABELS, edges=EDGES, dashed=()):
    nodes = [
        f'\t{number}[label = "{label}", color = "0 1 1", style="rounded{",dashed" * (number in dashed)}"];'
        for number, label in enumerate(labels)
    ]
    lines = [*nodes, *(f"\t{parent} -> {child}" for parent, child in edges)]
    return (
        LOG + "digraph snakemake_dag {\n    node[shape=box, style=rounded];\n" + "\n".join(lines) + "\n}  \n"
    )


def d3dag(edges=EDGES):
    rules = [label.split("\\")[0] for label in LABELS]
    nodes = [{"id": at, "value": {"jobid": at, "label": rule, "rule": rule}} for at, rule in enumerate(rules)]
    return LOG + json.dumps({"nodes": nodes, "edges": [{"u": u, "v": v} for u, v in edges]}) + "\nDone.\n"


def runtimes(tasks):
    return [runtime_s for runtime_s, _, _ in tasks.values()]


@pytest.fixture
def benchmarks(tmp_path):
    def write_files(texts):
        for name, text in texts.items():
            (tmp_path / "bench" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "bench" / name).write_text(text)
        return tmp_path / "bench"

    return write_files


def test_ids_have_the_wildcards_that_only_an_ancestor_shows(read):
    tasks, edges, said = read(dot(), runtimes=BY_RULE)
    assert list(tasks) == IDS
    assert edges == {(IDS[parent], IDS[child]) for parent, child in EDGES}
    assert (tasks["all"], tasks["index"], tasks[IDS[3]]) == ((0, 1, 0), (10, 1, 0), (30, 4, 200))
    assert said == []


def test_the_json_gives_the_same_graph_with_numbered_jobs(read):
    tasks, edges, said = read(d3dag(), runtimes=BY_RULE)
    ids = list(tasks)
    assert ids[:4] == ["all", "merge#1", "merge#2", "align#3"]
    assert edges == {(ids[parent], ids[child]) for parent, child in EDGES}
    assert (runtimes(tasks), said) == ([0, 40, 40, 30, 30, 30, 10, 20, 20, 20], [])
    assert "1 job(s) have no edge" in read(d3dag(EDGES[:-1]), runtimes=BY_RULE)[2][0]


@pytest.mark.parametrize(
    "row",
    [
        "align:lane=2:sample=a,,,,",
        "4,,,,",
        "4,align,,,",
        ",align,a,2,",
        "NA,align,NA,2,NA",
        ',align,,,"sample=a, lane=2"',
        "77,align,,,\"{'sample': 'a', 'lane': '2'}\"",
        r"align\nlane: 2\nsample: a,,,,",
        '"align (sample=a, lane=2)",,,,',
    ],
)
def test_a_row_for_a_job_overrides_that_of_its_rule_figure_by_figure(read, row):
    table = f"job,rule,sample,lane,wildcards,runtime (min),cpus\n{row},2,\n,align,,,,1,8\n"
    tasks, _, (said,) = read(dot(), runtimes=table)
    assert [tasks[task_id][:2] for task_id in IDS[3:6]] == [(60, 8), (120, 8), (60, 8)]
    assert "no runtime for the 6 job(s) of 'merge', 'index', 'trim'" in said


def test_what_is_missing_misspelt_or_repeated_is_named(read):
    table = "id,runtime,owner\n3,10,x\n4,30,x\ntrim,1,x\ntrim,3,x\nindex,1,x\nmerge,1,x\naling,5,x\n"
    tasks, _, said = read(dot(), runtimes=table)
    assert runtimes(tasks) == [0, 1, 1, 10, 30, 20, 1, 2, 2, 2]
    expected = [
        "several runtimes, first 'trim'",
        "'aling'; the graph has rules like 'align'",
        "mean",
        "owner",
    ]
    assert [part in message for part, message in zip(expected, said, strict=True)] == [True] * 4
    assert "give --runtimes" in read(dot())[2][0]


def test_finished_jobs_take_no_time_unless_all_have_finished(read):
    tasks, edges, (said,) = read(dot(dashed=[6, 7]), runtimes=BY_RULE)
    assert (runtimes(tasks), len(edges)) == ([0, 40, 40, 30, 30, 30, 0, 0, 20, 20], len(EDGES))
    assert "2 dashed job(s)" in said
    assert read(dot(dashed=range(10)), runtimes=BY_RULE) == read(dot(), runtimes=BY_RULE)


def test_plain_benchmarks_are_matched_by_their_paths(read, benchmarks):
    seconds = {"index.tsv": 1, "trim/a_L1.tsv": 2, "trim/a_L2.tsv": 3, "trim/a_1_L1.tsv": 4}
    seconds |= {"a.1.align.txt": 5, "a.2.align.txt": 6, "a_1.1.align.txt": 7, "a/merge.txt": 8}
    texts = {name: f"{BENCHMARK}{value}.00\t0:00:0{value}\tNA\t-\t0\n" for name, value in seconds.items()}
    texts["a_1/merge.txt"] = f"{BENCHMARK}8.00\t0:00:08\t5.5\t9\t0\n10.00\t0:00:10\t7.25\t9\t0\n"
    tasks, _, said = read(dot(), runtimes=benchmarks(texts | {"README": "The columns s and h:m:s.\n"}))
    assert (runtimes(tasks), said) == ([0, 8, 9, 5, 6, 7, 1, 2, 3, 4], [])
    assert tasks["merge:sample=a_1"] == (9, 1, 7.25)
    assert runtimes(read(d3dag(), runtimes=benchmarks({}))[0])[3:] == [6, 6, 6, 1, 3, 3, 3]


def test_a_path_may_have_a_part_of_the_rules_name_or_fit_several_jobs(read, benchmarks):
    labels = [r"bwa_map\nx: 1\ny: 2", r"bwa_map\nx: 2\ny: 1", r"fit\nx: 1\ny: 2", r"fit\nx: 2\ny: 1"]
    seconds = {"y2.x1.bwa.benchmark.txt": 1, "y1.x2.bwa.benchmark.txt": 2, "fit/1_2": 3, "fit/2_1": 5}
    folder = benchmarks({name: f"s\th:m:s\n{value}\t-\n" for name, value in seconds.items()})
    tasks, _, (said,) = read(dot(labels, []), runtimes=folder)
    assert runtimes(tasks) == [1, 2, 4, 4]
    assert "2 file(s) fit several jobs" in said


def test_extended_benchmarks_name_their_job_and_threads(read, benchmarks):
    record = {"h:m:s": "0:00:01", "jobid": 4, "max_rss": 3.5, "rule_name": "align", "s": 1.234, "threads": 8}
    folder = benchmarks(
        {
            "x.jsonl": json.dumps(record | {"wildcards": {"sample": "a", "lane": "2"}}),
            "y.tsv": "s\th:m:s\tjobid\trule_name\twildcards\tthreads\n9.50\t0:00:09\t6\tindex\t{}\t2\n",
        }
    )
    for text, job in ((dot(), IDS[4]), (d3dag(), "align#4")):
        tasks, _, _ = read(text, runtimes=folder)
        assert (tasks[job], tasks["index"]) == ((1.234, 8, 3.5), (9.5, 2, 0))


@pytest.mark.parametrize(
    ("text", "table", "message"),
    [
        (dot()[:-6], BY_RULE, "input: not valid DOT: .*line:"),
        (dot(edges=[(0, 1), (1, 0)]), BY_RULE, "input: is not a DAG"),
        (dot(edges=[(0, 99)]), BY_RULE, "input: node 99: has no rule's name"),
        ("digraph { a -> {b c} }", BY_RULE, "input: has an edge from or to a group"),
        ('digraph "dag" {\np0 [shape=point];\n}', BY_RULE, "give its trace, and this file as --dag"),
        (d3dag([(0, 99)]), BY_RULE, r"input: edges\[0\]: unknown job '99'"),
        (dot(), "rule,runtime\nother,1\n", "runtimes: 1 name.s. fit no job"),
        (dot(), "rule,runtime\n,1\n", "runtimes: line 2: names neither"),
        (dot(), "rule,runtime\nalign,-1\n", "runtimes: line 2: runtime_s is -1"),
        (dot(), "rule,runtime,threads\nalign,1,-2\n", "runtimes: line 2, column 'threads'"),
        (dot(), "rule,runtime,threads\nindex,1,64\n", "task 'index': fits no VM: it needs 64 cores"),
        (dot(), "rule,threads\nalign,1\n", "runtimes: found no header row"),
        ("id,runtime,parents\na,1,\n", BY_RULE, "input: --runtimes goes only with Snakemake"),
    ],
    ids=range(13),
)
def test_bad_input_is_refused(read, text, table, message, capsys):
    with pytest.raises(InputError, match=message):
        read(text, runtimes=table)
    assert capsys.readouterr().out == ""


def test_a_folder_without_benchmarks_is_refused(read, benchmarks):
    with pytest.raises(InputError, match="bench: holds no benchmark file"):
        read(dot(), runtimes=benchmarks({"notes.txt": "none"}))


@pytest.mark.filterwarnings("ignore::graphsched.InputWarning")
def test_a_real_graph(data):
    workflow = graphsched.read("workflow", data / "snakemake" / "dag.dot").workflow
    assert (len(workflow.ids), len(workflow.edges)) == (13, 15)
    assert workflow.ids[10] == "pod5_for_channel:channel=1-100:pref=test_"
