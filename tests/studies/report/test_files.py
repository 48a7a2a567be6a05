"""The HTML report of a study, in a real browser."""

import shutil

from torch_geometric.nn import GraphConv

import graphsched
from tests.browser import probe

AWKWARD_NAME = "<i>=a_b|$x$&"
graphsched.register_encoder(AWKWARD_NAME, lambda width, _: GraphConv(width, width, aggr="mean"))

PROBE = """<script>addEventListener("load", () => document.title = JSON.stringify({
  image_widths: [...document.images].map(image => image.naturalWidth),
  fetched_files: performance.getEntriesByType("resource").length,
  injected_elements: document.querySelectorAll("i").length,
  label_lengths: [...document.querySelectorAll("tbody tr")].map(row => row.cells[0].innerText.length),
  has_unclear_verdict: document.body.innerText.includes("no clear difference"),
}))</script>"""


def test_the_report_needs_no_other_file_and_escapes_names(write_study, tmp_path):
    graphsched.study(
        write_study(f'test.instances = 3\ngrid.encoder = ["none", "{AWKWARD_NAME}"]'), out=tmp_path / "out"
    )
    seen = probe(shutil.copy(tmp_path / "out/report.html", tmp_path / "alone.html"), PROBE)
    assert len(seen["image_widths"]) == 2 and min(seen["image_widths"]) > 300
    assert (seen["fetched_files"], seen["injected_elements"], seen["has_unclear_verdict"]) == (0, 0, True)
    assert seen["label_lengths"][:3] == [len("none"), len(AWKWARD_NAME), len("mwkr (baseline)")]
