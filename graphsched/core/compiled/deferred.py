"""Put off compiling a kernel for as long as plain Python is quicker."""

import functools
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_PYTHON_BUDGET_S = 0.2
"""How long a kernel may run as plain Python in one process. Compiling it takes several times as long."""


def in_python_at_first(is_small: Callable[..., bool]) -> Callable[[FunctionT], FunctionT]:
    """Let a `kernel` run as plain Python on small inputs, until its calls add up to a noticeable time.

    Both ways must give the same result to the last bit, since the timing decides between them. So the kernel
    and its callees must not rely on `fastmath`, on integer overflow, or on `**` with a whole exponent.

    Args:
        is_small: Given the kernel's arguments, it says whether Python takes only milliseconds for them.

    Returns:
        A decorator for a kernel that only Python calls. The kernel itself stays in `__wrapped__`.
    """

    def decorate(kernel: Any) -> Any:
        spent_s = 0.0

        @functools.wraps(kernel, updated=())
        def run(*arguments: Any) -> Any:
            nonlocal spent_s
            if kernel.signatures or spent_s > _PYTHON_BUDGET_S or not is_small(*arguments):
                return kernel(*arguments)
            began_s = time.perf_counter()
            with np.errstate(all="ignore"):  # A kernel divides by zero without a warning.
                result = kernel.py_func(*arguments)
            spent_s += time.perf_counter() - began_s
            return result

        return run

    return cast(Callable[[FunctionT], FunctionT], decorate)
