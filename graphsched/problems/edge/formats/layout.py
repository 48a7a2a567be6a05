"""The keys of a scenario file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from graphsched.core.settings import Settings
from graphsched.problems.edge.formats.latency import Unit

Time = Annotated[float, Field(ge=0, le=1e15)]


class ServerEntry(Settings):
    name: str | None = Field(default=None, min_length=1)
    batch_time: list[float] | None = Field(default=None, min_length=1)
    latency_file: Path | None = None
    """Where `batch_time` is a path, it is moved here."""
    latency_column: str | None = None
    latency_unit: Unit | None = None
    max_batch: int | None = Field(default=None, ge=1)
    max_queue: int | None = Field(default=None, lt=2**62)
    max_hold: Time | None = None
    reaches: list[int] | None = None
    site: list[str] | None = None
    service_times: list[Annotated[Time, Field(gt=0)]] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _path_or_numbers(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("batch_time"), str | Path):
            return {**data, "batch_time": None, "latency_file": data["batch_time"]}
        return data

    @field_validator("site", "batch_time", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float) else value


class Coverage(Settings):
    sites: Path
    users: Path
    radius_m: float = Field(gt=0)
    drop_unreachable: bool = False


class ScenarioFile(Settings):
    users: int | None = Field(default=None, ge=1)
    min_wait: Time = 1.0
    max_wait: Time
    service_noise: float = Field(default=0.0, ge=0, le=10)
    start_spread: Time = 0.0
    first_decisions: list[Time] = Field(default_factory=list)
    warmup: Time = 0.0
    horizon: Time
    time_unit: Unit = "ms"
    coverage: Coverage | None = None
    servers: list[ServerEntry] = Field(min_length=1)
