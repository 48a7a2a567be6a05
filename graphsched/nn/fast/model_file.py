"""Find a model's file, read its header, and read its weights for acting. `nn/model.py` does so for torch.

A model file is in the safetensors format, so loading it runs no code. Its metadata holds a JSON header with
all that is needed to rebuild the network. A checkpoint is a model file that also holds the progress of its
run and the optimiser's state, so that one atomic write stores all of them or none.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from graphsched.core.errors import InputError
from graphsched.core.features import Tier
from graphsched.core.registry.problems import get_problem
from graphsched.core.schema import Schema
from graphsched.core.settings import FileFields, Settings, merged, validate
from graphsched.io.atomic import record_input
from graphsched.io.documents import require_format
from graphsched.io.paths import bundled
from graphsched.nn.fast.policy import NumpyPolicy
from graphsched.nn.settings import NetworkSettings

FORMAT = 1
"""The version of the file format."""
SHIPPED = "model.safetensors"
"""The file name of a finished model, such as a shipped one."""
BEST = "best.safetensors"
"""The file name of the model with the best validation, in a run folder."""
LATEST = "latest.safetensors"
"""The file name of the checkpoint, in a run folder."""
RECIPE = "recipe.toml"
"""The file name of the recipe, in a run folder."""
UNSTATED = {"network": {"message_width": 0, "control_reads_expert_edges": False, "head": "mlp"}}
"""The settings that a stored model or run was made with if its file does not state them: no messages along
live edges, a control that does not read those edges' expert features, and the built-in head."""

POLICY_PREFIX = "policy."
"""How the names of the policy's weights begin, among the tensors of a file."""

_HEADER_KEY = "graphsched"


class ModelHeader(FileFields):
    """All that a model file says beside its tensors."""

    problem: str
    """The problem's name."""
    schema_version: int
    """The version of the problem's features that the model was trained on."""
    network: NetworkSettings
    """The shape of the network."""
    agents: dict[str, int]
    """For per-agent heads, the number of agents of each node type."""
    env: dict[str, Any]
    """The environment's settings."""
    notes: dict[str, Any]
    """Any JSON data, such as the progress of a training run."""
    features: Tier = "expert"
    """The tier of features that the model reads."""
    drop_features: tuple[str, ...] = ()
    """The features of that tier which it does not read."""

    def as_metadata(self) -> dict[str, str]:
        """Return the header as safetensors stores it."""
        return {_HEADER_KEY: json.dumps({"format": FORMAT, **self.model_dump(mode="json")})}


class Description(NamedTuple):
    """A header, with what it means for its problem."""

    header: ModelHeader
    schema: Schema
    """The schema of the model's tier, with the features hidden that the model does not read."""
    env: Settings
    """The settings of the problem's environment."""


class NumpyModel(NamedTuple):
    """A stored model that can only act, which it does without torch. Its fields are those of a `Model`."""

    problem: str
    policy: NumpyPolicy
    env: Settings
    features: Tier


@contextlib.contextmanager
def opened(path: Path, framework: Literal["pt", "np"]) -> Iterator[Any]:
    """Open a file with `safe_open`, for torch or for NumPy. Any failure to read it becomes an InputError."""
    try:
        with safe_open(path, framework) as file:
            yield file
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise InputError(f"is not a whole graphsched model ({error})", path) from None


def stored_header(file: Any) -> dict[str, Any]:
    """Return the JSON header of an `opened` file."""
    header = json.loads((file.metadata() or {})[_HEADER_KEY])
    if not isinstance(header, dict):
        raise ValueError("its header is no JSON object")
    return header


def describe(stored: dict[str, Any], path: Path) -> Description:
    """Check the `stored_header` of the file at `path`.

    Raises:
        InputError: If it is invalid, has a newer format, or its model was trained on other features.
    """
    require_format(stored.get("format"), FORMAT, path)
    # `merged` lets the stored header override `UNSTATED`, table by table.
    header = validate(ModelHeader, merged(UNSTATED, stored), path)
    problem = get_problem(header.problem).with_features(header.features)
    version = problem.schema.version
    if header.schema_version != version:
        raise InputError(
            f"was trained on version {header.schema_version} of the features, not {version}", path
        )
    schema = problem.schema.restricted(header.features, header.drop_features)
    return Description(header, schema, validate(problem.env_settings, header.env, path))


def read_numpy_model(path: Path) -> NumpyModel | None:
    """Read a model file for acting without torch.

    Returns:
        The model, or None if the file is for `nn.model.read_model`: its network has no NumPy form, or its
            weights are not the finite float32 ones of that network, in which case that function says why.

    Raises:
        InputError: If the file is damaged, or `describe` refuses its header.
    """
    with opened(path, "np") as file:
        stored = stored_header(file)
        names = [name for name in file.keys() if name.startswith(POLICY_PREFIX)]  # noqa: SIM118 (not a dict)
        if any(file.get_slice(name).get_dtype() != "F32" for name in names):
            return None
        weights = {name.removeprefix(POLICY_PREFIX): file.get_tensor(name) for name in names}
    header, schema, env_settings = describe(stored, path)
    if header.agents or not NumpyPolicy.supports(header.network):
        return None
    policy = NumpyPolicy(schema, header.network, weights)
    if policy.shapes() != {name: weight.shape for name, weight in weights.items()}:
        return None
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        return None
    return NumpyModel(header.problem, policy, env_settings, header.features)


def locate_model(path: Path, problem: str | None = None) -> Path:
    """Find the model file that a user's path stands for, and record it as an input.

    Args:
        path: A model file, a folder that holds one, or a run folder, which stands for its best model or else
            its latest. If nothing exists there, it may be the name of a shipped model.
        problem: Picks one model of a joint run. If the run has none for it, the first by name is taken.

    Returns:
        The file, whose model may be another problem's.

    Raises:
        InputError: If there is no such file.
    """
    # `bundled` gives the path of a folder that is installed with the package.
    if not path.exists() and len(path.parts) == 1 and bundled("models", path.name).is_dir():
        path = bundled("models", path.name)
    # A joint run has a recipe at the top, and a run folder below for each problem.
    nested_files = sorted(path.glob(f"*/{LATEST}"), key=lambda file: (file.parent.name != problem, file))
    joint_run_files = nested_files if (path / RECIPE).is_file() else []
    for file in (path / SHIPPED, path / BEST, path / LATEST, path, *joint_run_files):
        if file.is_file():
            record_input(file)
            return file
    raise InputError(f"holds no {SHIPPED} or {BEST}" if path.is_dir() else "does not exist", path)


def given_or_shipped(problem: str, source: str | Path | None) -> Path:
    """Return the path that a user gave as the model, or for None that of the problem's shipped model."""
    if source is None and not bundled("models", problem).is_dir():
        raise InputError(f"no model is shipped for {problem}; train one and give it as --model")
    return Path(source or bundled("models", problem))
