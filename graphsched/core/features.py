"""Named features, each with its meaning and its tier.

A `raw` feature needs no knowledge of the problem beyond its rules. It is one of these:

- A node's or an edge's own data. For a live edge, it is what the candidate does to that one neighbour.
- The immediate result of taking a candidate, alone or against the other candidates of its decision.
- A total over the whole instance, the objective so far, or a scale of the objective.

An `expert` feature is anything else: what is computed along edges, summed over neighbours or found by a
solver, such as a rank, a degree, a price or a forecast. It is the work that a graph network could learn to
do.
"""

import ast
import functools
import inspect
import itertools
import sys
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Tier = Literal["raw", "expert", "reference"]
"""As a setting, "raw" gives a network only the raw features, and "expert" gives it both kinds. "reference" is
only a setting: the raw features of a problem's reference formulation, if `Problem.tiers` lists it."""


class Feature(NamedTuple):
    """One column of an array of features."""

    name: str
    """A Python identifier, by which a recipe's `drop_features` knows it."""
    meaning: str
    """One sentence, which `graphsched inspect --features` prints."""
    tier: Tier
    """Whether it is "raw" or "expert"."""


class Features(int):
    """The named columns of an array. It is also their number, so it goes wherever a schema takes a count.

    Args:
        *columns: The features, in the order of their columns.

    Attributes:
        columns: The same features.

    Examples:
        >>> features = Features.join(Features.raw(time="Its duration."), Features.expert(tail="The rest."))
        >>> features.names, features == 2
        (('time', 'tail'), True)
    """

    columns: tuple[Feature, ...]

    def __new__(cls, *columns: Feature) -> "Features":
        features = super().__new__(cls, len(columns))
        features.columns = columns
        if len(set(features.names)) < len(columns):
            raise ValueError(f"the features {features.names} do not all have different names")
        return features

    def __getnewargs__(self) -> Any:
        return self.columns

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column."""
        return tuple(column.name for column in self.columns)

    @classmethod
    def raw(cls, /, **meanings: str) -> "Features":
        """Declare raw features.

        Args:
            **meanings: The meaning of each feature by its name, in the order of their columns.

        Returns:
            Those features.
        """
        return cls(*(Feature(name, meaning, "raw") for name, meaning in meanings.items()))

    @classmethod
    def expert(cls, /, **meanings: str) -> "Features":
        """Declare expert features.

        Args:
            **meanings: The meaning of each feature by its name, in the order of their columns.

        Returns:
            Those features.
        """
        return cls(*(Feature(name, meaning, "expert") for name, meaning in meanings.items()))

    @classmethod
    def of_fields(cls, group: Any, tier: Tier, *, raw: Collection[str] = (), prefix: str = "") -> "Features":
        """Declare the fields of a named tuple, in which a kernel computes a row of features.

        Args:
            group: A `NamedTuple` class at the top level of its module. The docstring below each of its fields
                is that feature's meaning.
            tier: The tier of the fields.
            raw: The fields that are raw even though `tier` is "expert".
            prefix: Is put before each name, for a group that a row holds several times.

        Returns:
            A feature for each field.

        Raises:
            ValueError: A field has no docstring, or `raw` names no field.
        """
        meanings = _field_docstrings(group.__module__).get(group.__name__, {})
        if undocumented := {*group._fields, *raw} - meanings.keys():
            raise ValueError(f"{group.__name__} has no documented field {sorted(undocumented)}")
        return cls(
            *(
                Feature(prefix + name, meanings[name], "raw" if name in raw else tier)
                for name in group._fields
            )
        )

    @classmethod
    def join(cls, *parts: "Features") -> "Features":
        """Put groups of features side by side.

        Args:
            *parts: The groups, in the order of their columns.

        Returns:
            All their features.
        """
        return cls(*(column for part in parts for column in part.columns))

    def stack(self, /, **values: ArrayLike) -> np.ndarray:
        """Build an array of these features.

        Args:
            **values: Each feature by its name, in any order: a value for each row, or one for all rows.

        Returns:
            float32 [rows, features].

        Raises:
            ValueError: A feature is missing, or a name is not one of them.
        """
        if values.keys() != set(self.names):
            raise ValueError(f"expected the features {self.names}, not {tuple(values)}")
        rows = np.broadcast(*values.values()).size
        table = np.empty((rows, self), np.float32)
        for index, name in enumerate(self.names):
            table[:, index] = values[name]
        return table


def columns_of(features: int) -> tuple[Feature, ...]:
    """Return the columns of `Features`. A plain count stands for raw features without names of their own."""
    if isinstance(features, Features):
        return features.columns
    return tuple(Feature(f"column_{index}", "", "raw") for index in range(features))


@functools.cache
def _field_docstrings(module_name: str) -> dict[str, dict[str, str]]:
    """Return the first paragraph of each field's docstring, by class and field. Python itself drops them."""
    module = ast.parse(inspect.getsource(sys.modules[module_name]))
    docstrings: dict[str, dict[str, str]] = {}
    for definition in (each for each in module.body if isinstance(each, ast.ClassDef)):
        for pair in itertools.pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=field)), ast.Expr(value=ast.Constant(value=str(text))):
                    first_paragraph = text.split("\n\n")[0]
                    docstrings.setdefault(definition.name, {})[field] = " ".join(first_paragraph.split())
    return docstrings
