"""The allocator's settings for a process that trains."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """glibc returns each large tensor to the system, and fetching it again costs up to a tenth of an update.

    The setting holds for the whole process, so only the command line makes it.
    """
    if platform.libc_ver()[0] == "glibc":
        for setting, size in ((_TRIM_THRESHOLD, 2**28), (_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(setting, size)
