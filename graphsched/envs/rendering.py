"""Show an episode as text or as a picture, for the render modes of Gymnasium and PettingZoo.

An `Episode` has its pending `decision`, which is None once it has ended. A decision has a `role`, an acting
node (`agent`), and a row of `nodes` and of `features` for each candidate.
"""

from collections.abc import Sequence

import numpy as np

from graphsched.core.errors import InputError, unknown
from graphsched.envs.episodes import Episode
from graphsched.io.figures import drawing

_FRAME_INCHES = 12, 7.2
"""All frames have one size, since a video needs that."""


def checked_render_mode(mode: str | None, modes: Sequence[str]) -> str | None:
    """Return a render mode, or raise an InputError unless it is None or one of `modes`."""
    if mode is not None and mode not in modes:
        raise InputError(unknown("render mode", mode, modes))
    return mode


def _headline(episode: Episode) -> str:
    name, decision = episode.setup.problem.name, episode.decision
    if decision is None:
        return f"{name}: ended with the objective {episode.env.objectives()[0]:.6g}"
    agent = f" by {decision.role.agent} {decision.agent}" if decision.role.agent else ""
    return f"{name}: decision {len(episode.choices) + 1}, {decision.role.name}{agent}"


def as_text(episode: Episode, rows: slice) -> str:
    """List these rows of the pending decision's candidates by their actions, or give the final objective."""
    lines = [_headline(episode)]
    if decision := episode.decision:
        for action, nodes in enumerate(decision.nodes[rows]):
            names = (f"{kind} {node}" for kind, node in zip(decision.role.candidate, nodes, strict=True))
            lines.append(f"{action:4}: {', '.join(names)}")
    return "\n".join(lines)


def as_picture(episode: Episode, rows: slice) -> np.ndarray:
    """Return uint8 [height, width, 3]: the features of these candidates or, at the end, the solution."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg  # It is slow to import.

    with drawing(None) as figure:
        if decision := episode.decision:
            axes = figure.subplots()
            axes.set(title=_headline(episode), xlabel="feature", ylabel="action")
            if decision.features.size:
                image = axes.imshow(decision.features[rows], "coolwarm", vmin=-1, vmax=1, aspect="auto")
                figure.colorbar(image)
        else:
            episode.setup.problem.plot(episode.instance, episode.env.solution(0), figure)
        figure.set_size_inches(*_FRAME_INCHES)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()
