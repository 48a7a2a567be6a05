"""The history of a run on a game: a file of JSON lines that grows as evaluations finish.

The first line describes the run, and the last one marks its end. Each line between is one evaluation. That
of a learner is a full `EvaluationRecord`. That of a baseline or an equilibrium check is a short line, which
the file calls a "probe": a digest of the joint action, and the payoffs. The probe of a joint action that is
being checked also has the whole evaluation as its `details`, which a report shows.

docs/pricing-formats.md lists the keys.

Actions and beliefs are scaled to [0, 1]. An unscaled action is in the problem's own unit. An `Evaluation`
holds the `payoffs` (None after a failure, with an `error`), any `flows` and `diagnostics` that the evaluator
added, its wall `seconds`, and its `calls`, which is 2 after a retry.
"""

import contextlib
import json
import os
import re
import tempfile
import threading
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import filelock
import numpy as np

from graphsched.core.errors import InputError, note
from graphsched.games.evaluation import Evaluation, to_json_types
from graphsched.games.settings import BELIEF_RATE, LEARN_EVERY
from graphsched.io.atomic import is_stream
from graphsched.io.documents import require_format

FORMAT = 1
"""The version of the file's format."""
LEARNING = "learning"
"""The purpose of the evaluations of a learner or a baseline."""
CHECKING = "checking"
"""The purpose of the evaluations that measure exploitability."""

_END_LINE = b'{"end": true}\n'
_WORTH_SYNCING_S = 0.5
"""An evaluation that took longer than this is forced to disk, since that costs less than repeating it."""
_UNSTATED = {"ema_lambda": BELIEF_RATE, "learn_every": LEARN_EVERY}
"""The settings of a run whose first line does not state them."""


class EvaluationTask(NamedTuple):
    """What is known of a learner's evaluation when it is submitted. The field names are keys of the file."""

    id: int
    """The position in the order of submission, from 0."""
    policy_version: int
    """How many learning updates had been made."""
    belief_before: np.ndarray
    """[agents, periods]: the belief that the agents observed."""
    belief_after: np.ndarray
    """[agents, periods]: the belief once `pure` was averaged into it."""
    pure: np.ndarray
    """[agents, periods]: the actors' joint action without exploration noise, in [0, 1]."""
    noisy: np.ndarray
    """[agents, periods]: the joint action with exploration noise, in [0, 1]. This is what is evaluated."""


class EvaluationRecord(NamedTuple):
    """A finished evaluation of a learner."""

    task: EvaluationTask
    """What was submitted."""
    result: Evaluation
    """What the evaluator gave."""


class GameHistory:
    """The belief of a run, and a record of each of its evaluations.

    `history[id]` reads a learner's record from the file. Memory holds only the position of each record, so it
    stays small in a long run. Use the history as a context manager, or call `close`.

    Args:
        shape: The numbers of agents and periods.
        path: The file, or None for a temporary one. A finished history that is already there is renamed to
            `NAME.previous`, unless it is resumed.
        resume: Whether to go on from the evaluations in the file.
        run: A description of the run for the first line. On resuming, it must match the stored one.
        ema_lambda: The weight of each pure action in the belief: `b <- (1 - ema_lambda) b + ema_lambda a`.

    Attributes:
        belief: [agents, periods]: the moving average of the pure actions submitted so far, from 0.5.
        path: The file, or None if it is temporary.
        calls: The evaluator's calls that are on record, by purpose: "learning" or "checking".

    Raises:
        InputError: The file cannot be opened, is in use, is not a history, is damaged, or is of another run;
            it holds an unfinished run and `resume` is not set; `resume` is set without a path; or
            `ema_lambda` is out of range.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        path: str | Path | None = None,
        *,
        resume: bool = False,
        run: Mapping[str, Any] | None = None,
        ema_lambda: float = BELIEF_RATE,
    ) -> None:
        if not 0 < ema_lambda <= 1:
            raise InputError(f"must be above 0 and at most 1 (got {ema_lambda})", None, "ema_lambda")
        if resume and path is None:
            raise InputError("needs the run's --out or --history", None, "resume")
        self._ema_lambda = ema_lambda
        self.belief = np.full(shape, 0.5)
        self.path = None if path is None else Path(path)
        self.calls = Counter[str]()
        self._lock = threading.RLock()
        self._next_id = 0
        self._byte_positions = array("q")  # of int64
        """Where each record's line starts in the file, by id; 0 if it has not been recorded."""
        self._payoffs_by_digest = defaultdict[str, deque[list[float] | None]](deque)
        """The short lines from before the run was resumed that have not been recalled yet."""
        self._details_by_digest: dict[str, Evaluation] = {}
        header = to_json_types({"format": FORMAT, "shape": shape, **(run or {}), "ema_lambda": ema_lambda})
        with contextlib.ExitStack() as held:
            try:
                if self.path and not is_stream(self.path):
                    held.enter_context(_lock_of(self.path))
                if self.path:
                    self._file = held.enter_context(self._open(self.path, resume, header))
                else:
                    self._file = held.enter_context(tempfile.TemporaryFile())
            except filelock.Timeout:
                raise InputError("is in use by another run", self.path) from None
            except OSError as error:
                raise InputError(f"cannot be opened ({error.strerror})", self.path) from None
            if self._file.seek(0, os.SEEK_END) == 0:
                self._append(header)
            self._held = held.pop_all()

    def submit(self, pure: np.ndarray, noisy: np.ndarray, policy_version: int) -> EvaluationTask:
        """Make the learner's next task, and average its pure action into the belief.

        Args:
            pure: [agents, periods]: the joint action without exploration noise.
            noisy: [agents, periods]: the joint action to evaluate.
            policy_version: How many learning updates have been made.

        Returns:
            The task. If a resumed history has one with this id, it is that one, and the arguments are unused.
        """
        id = self._next_id
        if self.arrival(id):
            task = self[id].task
        else:
            belief_after = (1 - self._ema_lambda) * self.belief + self._ema_lambda * pure
            task = EvaluationTask(id, policy_version, self.belief, belief_after, pure, noisy)
        self.belief = task.belief_after
        self._next_id = id + 1
        return task

    def record(self, task: EvaluationTask, result: Evaluation) -> None:
        """Append a learner's finished evaluation. Any thread may call this.

        Args:
            task: What `submit` returned.
            result: The evaluation of the task's noisy action.

        Raises:
            InputError: The file cannot be written.
        """
        with self._lock:
            entry = {**task._asdict(), **result._asdict()}
            self._index(task.id, self._append(entry, sync=result.seconds > _WORTH_SYNCING_S))
            self.calls[LEARNING] += result.calls

    def arrival(self, id: int) -> int:
        """Tell whether a task's result is on record, and in which order it arrived.

        Args:
            id: The task's id.

        Returns:
            A number that is larger for a result that was recorded later, or 0 if there is no result.
        """
        return self._byte_positions[id] if id < len(self._byte_positions) else 0

    def record_probe(self, digest: str, purpose: str, result: Evaluation, whole: bool = False) -> None:
        """Count an evaluation of a baseline or a check, and append it as a short line.

        Args:
            digest: A hash of the unscaled joint action.
            purpose: The key of `calls` to count it under.
            result: The evaluation. Only each agent's total payoff and the number of calls are kept.
            whole: Whether to keep all of the evaluation too, for `details`.

        Raises:
            InputError: The file cannot be written.
        """
        with self._lock:
            self.calls[purpose] += result.calls
            if whole:
                self._details_by_digest[digest] = result
            if self.path is None:
                # Short lines are read only on resuming, which a temporary file never is.
                return
            agents = len(self.belief)
            payoffs = None if result.payoffs is None else result.payoffs.reshape(agents, -1).sum(axis=1)
            entry = {"probe": digest, "purpose": purpose, "payoffs": payoffs, "calls": result.calls}
            if whole:
                entry["details"] = result._asdict()
            self._append(entry, sync=result.seconds > _WORTH_SYNCING_S)

    def recall_probe(self, digest: str) -> np.ndarray | None:
        """Take payoffs that `record_probe` stored before the run was resumed.

        Each stored line is given out once, because repeated evaluations of a noisy game differ.

        Args:
            digest: A hash of the unscaled joint action.

        Returns:
            The payoffs [agents], which are NaN if that evaluation failed; or None if no line is left.
        """
        with self._lock:
            if not self._payoffs_by_digest.get(digest):
                return None
            return np.array(self._payoffs_by_digest[digest].popleft() or [np.nan] * len(self.belief))

    def details(self, digest: str) -> Evaluation | None:
        """Return the latest evaluation of a joint action that `record_probe` has kept whole.

        Args:
            digest: A hash of the unscaled joint action.

        Returns:
            The evaluation, or None if there is none.
        """
        return self._details_by_digest.get(digest)

    def finish(self) -> None:
        """Mark the run as ended, so that a new one may take the file's name."""
        self._append({"end": True})

    def close(self) -> None:
        """Close the file. A temporary one is deleted, and any other is free for the next run."""
        self._held.close()

    def __getitem__(self, id: int) -> EvaluationRecord:
        """Read the learner's record with this id, or raise a KeyError if there is none."""
        if id < 0 or not self.arrival(id):
            raise KeyError(id)
        with self._lock:
            self._file.seek(self._byte_positions[id])
            return _parse_record(json.loads(self._file.readline()))

    def __iter__(self) -> Iterator[EvaluationRecord]:
        """Iterate over the learner's records in the order of submission."""
        return (self[id] for id, position in enumerate(self._byte_positions) if position)

    def __len__(self) -> int:
        """Return the number of the learner's records."""
        return len(self._byte_positions) - self._byte_positions.count(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, path: Path, resume: bool, header: Mapping[str, Any]) -> IO[bytes]:
        """Open the file to append to, after loading or setting aside the run that it holds."""
        if not path.exists() or path.stat().st_size == 0:
            if resume:
                note(f"{path}: there is no run to resume, so a new one begins")
            return path.open("w+b")
        with path.open("r+b") as file:
            stored_header = self._read_header(file)
            if resume:
                self._require_same_run(stored_header, header)
                self._load_entries(file)
                return path.open("r+b")
            # A run in which no evaluation succeeded is not worth keeping.
            has_payoffs = False
            line = b""
            for line in file:
                has_payoffs = has_payoffs or b'"payoffs": [' in line
            if has_payoffs and line != _END_LINE:
                raise InputError("holds an unfinished run; give --resume, or delete it", path)
        if has_payoffs:
            path.replace(path.with_name(f"{path.name}.previous"))
        return path.open("w+b")

    def _read_header(self, file: IO[bytes]) -> dict[str, Any]:
        try:
            header = json.loads(file.readline())
        except ValueError:
            header = None
        if not (isinstance(header, dict) and "format" in header and "shape" in header):
            raise InputError("is not the history of a run", self.path, "line 1")
        require_format(header["format"], FORMAT, self.path or Path())
        return header

    def _require_same_run(self, stored_header: Mapping[str, Any], header: Mapping[str, Any]) -> None:
        for key in header.keys() - {"format"}:
            stored, given = stored_header.get(key, _UNSTATED.get(key)), header[key]
            # What follows a "+" in a game's fingerprint is missing from the first histories of this format.
            if stored != given and not (key == "game" and str(given).startswith(f"{stored}+")):
                cause = f"is of a run with another {key} ({stored}, not {given})"
                raise InputError(cause, self.path, "line 1")

    def _load_entries(self, file: IO[bytes]) -> None:
        """Read the evaluations that follow the header, and cut the file off after the last whole one."""
        position = file.tell()
        for line_number, line in enumerate(file, 2):
            # If the run was killed, its last line may be cut short.
            if line == _END_LINE or not line.endswith(b"\n"):
                break
            try:
                entry = json.loads(line)
                self.calls[entry.get("purpose", LEARNING)] += entry["calls"]
                if "probe" in entry:
                    self._payoffs_by_digest[entry["probe"]].append(entry["payoffs"])
                    if "details" in entry:
                        self._details_by_digest[entry["probe"]] = _parse_evaluation(entry["details"])
                else:
                    self._index(_parse_record(entry).task.id, position)
            except (ValueError, KeyError, TypeError, AttributeError):
                raise InputError("is damaged; delete this line", self.path, f"line {line_number}") from None
            position += len(line)
        file.truncate(position)

    def _index(self, id: int, position: int) -> None:
        """Remember where a record starts. Records with lower ids may still be missing."""
        self._byte_positions.extend([0] * (id + 1 - len(self._byte_positions)))
        self._byte_positions[id] = position

    def _append(self, entry: Mapping[str, Any], sync: bool = False) -> int:
        """Write one line, force it to disk if `sync` is set, and return the position at which it starts."""
        with self._lock:
            try:
                position = self._file.seek(0, os.SEEK_END)
                self._file.write(json.dumps(entry, default=to_json_types).encode() + b"\n")
                self._file.flush()
                if sync:
                    os.fsync(self._file.fileno())
            except OSError as error:
                cause = f"cannot be written ({error.strerror})"
                raise InputError(cause, self.path or "the history") from None
        return position


def is_history(path: Path) -> bool:
    """Return whether a path is that of a file which begins as a history does."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(re.match(rb'\{"format": \d+, "shape": \[', file.read(40)))
    return False


def _lock_of(path: Path) -> filelock.BaseFileLock:
    """Return the lock of a history, which is a hidden file beside it. A killed run leaves it unlocked."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(target.parent / f".{target.name}.lock", blocking=False, thread_local=False)


def _parse_record(entry: Mapping[str, Any]) -> EvaluationRecord:
    task = EvaluationTask(
        id=entry["id"],
        policy_version=entry["policy_version"],
        belief_before=np.array(entry["belief_before"], float),
        belief_after=np.array(entry["belief_after"], float),
        pure=np.array(entry["pure"], float),
        noisy=np.array(entry["noisy"], float),
    )
    return EvaluationRecord(task, _parse_evaluation(entry))


def _parse_evaluation(entry: Mapping[str, Any]) -> Evaluation:
    return Evaluation(
        payoffs=None if entry["payoffs"] is None else np.array(entry["payoffs"], float),
        flows=entry["flows"],
        diagnostics=entry["diagnostics"],
        error=entry["error"],
        seconds=entry["seconds"],
        calls=entry["calls"],
    )
