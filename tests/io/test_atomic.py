"""Atomic writes."""

import os

import pytest

from graphsched import InputError
from graphsched.io.atomic import write_atomic


def test_a_failed_write_leaves_the_old_file_whole(write, monkeypatch):
    path = write("a", "old")

    def fail_as_on_a_full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_as_on_a_full_disk)
    with pytest.raises(InputError, match="No space"):
        write_atomic(path, "new")
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_permissions(write, mode):
    path = write("a" * 250, "old")
    path.chmod(mode)
    write_atomic(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)
