"""Telling the layouts of job shop files apart, also in the forms of the public collections."""

import json
import logging
import random

import pytest

import graphsched
from graphsched import InputError, InputWarning
from tests.problems.jobshop.formats.test_instances import FLEXIBLE_ROUTES, PLAIN_ROUTES, read_routes

pytestmark = pytest.mark.filterwarnings("error::graphsched.InputWarning")

PLAIN = "2 3\n0 3 2 5 1 2\n1 4 0 1 2 7\n"
OPEN_SHOP = """number of jobs, number of machines, time seed, machine seed, upper bound, lower bound :
 2 2 1 2 30 30
processing times :
10 20
10 20
machines :
1 2
1 2
"""


def test_a_flexible_shop_whose_numbers_also_pair_up_is_flexible(write):
    routes = read_routes(write, "2 9\n3 2 0 4 1 3 1 2 5 2 1 2 3 6\n1 1 8 2\n")
    assert routes == [[{0: 4, 1: 3}, {2: 5}, {1: 2, 3: 6}], [{8: 2}]]


@pytest.mark.parametrize("machines", [20, 40, 60])
def test_shops_with_work_centres_like_behnkes_are_flexible(write, machines):
    """With five operations a job, and more machines than the longest time, these also parse as plain."""
    rng = random.Random(machines)
    centres = [range(first, first + 4) for first in range(0, machines, 4)]
    routes = [
        [
            {machine: rng.randint(10, 30) for centre in stage for machine in centre}
            for stage in (centres[:1], *(rng.sample(centres[1:-1], 2) for _ in range(3)), centres[-1:])
        ]
        for _ in range(10)
    ]
    jobs = (
        " ".join(f"{len(options)} " + " ".join(f"{m} {t}" for m, t in options.items()) for options in route)
        for route in routes
    )
    assert read_routes(write, f"10 {machines}\n" + "".join(f"5 {job}\n" for job in jobs)) == routes


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (PLAIN + "14\n", "line 4: the jobs are followed by 14, which is taken for a known makespan"),
        (
            PLAIN + "14.0\n0 4\n3 2\n1 5\n",
            "line 4: the jobs are followed by 14 and an order of the operations",
        ),
        ("2 3\n0 3 2 5\n1 2\n1 4 0 1\n2 7\n14\n0 4\n3 2\n1 5\n", "line 6: the jobs are followed by 14 and"),
        ("2 3\nTimes\n3 5 2\n4 1 7\nMachines\n1 3 2\n2 1 3\n14", "line 8: the jobs are followed by 14,"),
    ],
    ids=["makespan", "slim", "jobs-over-two-lines", "taillard"],
)
def test_a_known_solution_below_the_jobs_gets_a_note(write, caplog, content, said):
    with caplog.at_level(logging.INFO, "graphsched"):
        assert read_routes(write, content) == PLAIN_ROUTES
    assert said in caplog.text


def test_a_known_makespan_is_no_part_of_the_shop(write):
    summary = graphsched.inspect("jobshop", write("a.jsp", "2 3\n0 13 1 12 2 14\n2 15 0 11 1 16\n42\n"))
    assert (summary["operations"], summary["lower_bound"]) == (6, 15 + 11 + 16)


def test_other_numbers_below_a_makespan_get_a_warning(write):
    with pytest.warns(InputWarning, match=r"followed by 14 and 3 more line\(s\) of numbers"):
        assert read_routes(write, PLAIN + "14\n" + PLAIN) == PLAIN_ROUTES


@pytest.mark.parametrize(
    "content", ["2 2\nTimes\n1 2\n2 1\nMachines\n1 2\n2 1\n", "2,2\nMACHINES:,\n1,2,2,1\nTimes,\n1,2\n2,1\n"]
)
def test_headings_settle_that_a_file_has_taillards_tables(write, content):
    assert read_routes(write, content) == [[{0: 1}, {1: 2}], [{1: 2}, {0: 1}]]


@pytest.mark.parametrize(
    ("content", "routes", "warning"),
    [
        ("2 2\n1 2\n2 1\n1 2\n2 1\n", [[{0: 2}, {1: 1}]] * 2, "head them Times and Machines"),
        ("2 2\n1 1 0 5\n1 1 0 3\n", [[{1: 1}, {0: 5}], [{1: 1}, {0: 3}]], "also fit --layout flexible"),
        ("2 2 1\n1 1 0 5\n1 1 0 3\n", [[{0: 5}], [{0: 3}]], "also fit --layout plain"),
        (OPEN_SHOP, [[{0: 10}, {1: 20}]] * 2, "this is an open shop"),
        ("# An open-shop instance\n" + PLAIN, PLAIN_ROUTES, "this is an open shop"),
    ],
)
def test_a_file_that_may_mean_something_else_gets_a_warning(write, content, routes, warning):
    with pytest.warns(InputWarning, match=warning):
        assert read_routes(write, content) == routes


def json_shop(routes):
    jobs = [
        [[{"machine": m, "processing": t} for m, t in options.items()] for options in job] for job in routes
    ]
    return json.dumps({"machines": 3, "jobs": jobs}, indent=2)


def test_a_shop_is_read_from_json(write):
    assert read_routes(write, json_shop(FLEXIBLE_ROUTES)) == FLEXIBLE_ROUTES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OPEN_SHOP * 2, r"holds 2 instances \(1, 2\)"),
        (
            "number of jobs, number of machines, initial seed :\n2 2 7\nprocessing times :\n1 2\n2 1",
            "flow shops",
        ),
        ("2 2\nTimes\n1 2\n2 1\nMachines\n1 2\n", "line 6: the file ends where a machine of job 1"),
        ("2 3\n0 3 2 5 1 2\n14\n", "line 3"),
        (json_shop([[{3: 1}]]), "job 0, operation 0: machine 3 is not one of 0 to 2"),
        (json_shop([[{0: 1.5}]]), r"jobs\[0\]\[0\]\[0\].processing: .*integer"),
        (json_shop([[{0: 1}]]).replace('"machine"', '"setup": 4, "machine"'), "unknown key 'setup'"),
        (json_shop([[{0: 1}]])[:-3], "Invalid JSON"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_whole_job_shop_is_refused(write, content, message):
    with pytest.raises(InputError, match=f"shop.any: .*{message}"):
        read_routes(write, content)
