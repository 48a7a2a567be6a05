"""Pause Python's garbage collector."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Turn the garbage collector off for a while.

    A large file becomes millions of objects that all stay alive, and scanning them takes 40% of reading it.
    Compiling a kernel makes as many.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
