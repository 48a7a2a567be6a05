"""The tables of a study's report in LaTeX and Markdown."""

from graphsched.studies.report.markup import ReportTable, as_latex, as_markdown


def test_markup_in_names_is_escaped():
    table = ReportTable("t", ["a"], [["[x]_1 50% \\b|<i>"]])
    assert r"{[}x{]}\_1 50\% \textbackslash{}b\textbar{}\textless{}i\textgreater{} \\" in as_latex(table)
    assert r"| [x]\_1 50% \\b\|\<i\> |" in as_markdown(table)
