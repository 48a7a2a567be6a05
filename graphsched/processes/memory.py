"""Tune the C library's memory allocator for a process that trains.

glibc is the usual C library of Linux, and its `mallopt(parameter, value)` sets a threshold in bytes.
"""

import ctypes
import platform

# The numbers of two parameters of mallopt(3), from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
"""Free memory at the top of the heap is returned to the system once there is more than this."""
_M_MMAP_THRESHOLD = -3
"""A block of this size or more is mapped on its own, and is returned to the system as soon as it is freed."""
_MB = 2**20


def keep_freed_memory() -> None:
    """Make glibc keep the memory of freed tensors for reuse. With another C library, do nothing.

    By default it returns each large tensor to the system, and fetching that memory again takes up to a tenth
    of an update. The setting holds for the whole process, so only our own processes make it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * _MB)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MB)
