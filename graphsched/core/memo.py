"""Derived data that lives as long as the instance it came from."""

import functools
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

K = TypeVar("K")
V = TypeVar("V")


def per_instance(function: Callable[[K], V]) -> Callable[[K], V]:
    """Cache a function of one immutable argument, without keeping that argument alive."""
    cache: WeakKeyDictionary[K, V] = WeakKeyDictionary()

    @functools.wraps(function)
    def cached(instance: K) -> V:
        if instance not in cache:
            cache[instance] = function(instance)
        return cache[instance]

    return cached
