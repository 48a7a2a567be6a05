"""Text files read alike however they were saved, and other files are refused."""

import gzip

import pytest

from graphsched import InputError, InputWarning
from graphsched.io.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_reads_alike_in_any_encoding(write, encoding, pack):
    assert read_text(write("a", pack("id,café\r\n1,2\r\n".encode(encoding)))) == "id,café\n1,2\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.filterwarnings("ignore::graphsched.InputWarning")
def test_short_files_that_fool_a_detector(write, encoding):
    for name in ("São", "ÄÖÜ", "25°C", "µs", "Müller", "“x”", "€5", "É", "ação", "Jääkäri", "±3", "x"):
        for text in (f"a,{name}\n", f"id,runtime,parents\n{name},10,\nb,20,{name}\n"):
            assert read_text(write("a", text.encode(encoding))) == text


@pytest.mark.parametrize(
    ("name", "encoding"), [("预处理", "gbk"), ("前処理データ", "shift_jis"), ("задача", "windows-1251")]
)
def test_another_encoding_gives_a_warning_whose_setting_gives_the_names(write, monkeypatch, name, encoding):
    text = f"id,runtime,parents\n{name},10,\nb,20,{name}\n"
    path = write("a.csv", text.encode(encoding))
    with pytest.warns(InputWarning, match="Windows-1252 is assumed.*GRAPHSCHED_ENCODING"):
        read_text(path)
    monkeypatch.setenv("GRAPHSCHED_ENCODING", encoding)
    assert read_text(path) == read_text(write("b.csv", text)) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "empty"),
        (b"\x89PNG\0\0\1", "not a text"),
        (b"PK\3\4", "workbook"),
        (b"\x1f\x8bxx", "cannot be read"),
    ],
)
def test_what_is_not_text_is_refused(write, content, cause):
    with pytest.raises(InputError, match=f"a.csv: .*{cause}"):
        read_text(write("a.csv", content))
