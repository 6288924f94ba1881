"""The JSON report as plain objects. The fields have the names of its keys, and `raw` has all the rest."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

Json = dict[str, Any]


def _known(kind: Any, entry: Json) -> Json:
    return {one.name: entry[one.name] for one in fields(kind) if one.name in entry}


@dataclass(frozen=True)
class Series:
    """One counter on one core."""

    name: str
    category: str
    core: int
    units: str
    samples: int
    total: float
    min: float
    mean: float
    max: float
    last: float
    device: str = ""


@dataclass(frozen=True)
class Layer:
    name: str
    backend: str
    network: int
    executions: int
    share: float
    total_ns: int
    mean_ns: float
    p50_ns: int
    p99_ns: int
    max_ns: int
    incomplete: str = ""


@dataclass(frozen=True)
class Finding:
    severity: str
    code: str
    count: int
    message: str


@dataclass(frozen=True)
class Reason:
    """Why a verdict is not a pass. `agent` is 0 if it concerns the whole run."""

    code: str
    agent: int
    message: str
    state: str

    @classmethod
    def all_of(cls, answer: Json) -> list[Reason]:
        return [cls(**_known(cls, one)) for one in answer.get("reasons", [])]


@dataclass(frozen=True)
class Agent:
    id: int
    pid: int
    process_name: str
    capture_count: int
    inferences: int
    series: list[Series]
    layers: list[Layer]
    findings: list[Finding]
    labels: dict[str, str]
    raw: Json = field(repr=False)

    @classmethod
    def of(cls, entry: Json) -> Agent:
        return cls(
            id=entry["id"],
            pid=entry["metadata"]["pid"],
            process_name=entry["metadata"]["process_name"],
            capture_count=entry["capture_count"],
            inferences=entry["timeline"]["inferences"],
            series=[Series(**_known(Series, one)) for one in entry["series"]],
            layers=[Layer(**_known(Layer, one)) for one in entry["timeline"]["layers"]],
            findings=[Finding(**_known(Finding, one)) for one in entry["findings"]],
            labels=entry["labels"],
            raw=entry,
        )


@dataclass(frozen=True)
class Report:
    passed: bool
    verdict: str
    reasons: list[Reason]
    agents: list[Agent]
    raw: Json = field(repr=False)

    @classmethod
    def of(cls, report: Json) -> Report:
        agents = [Agent.of(entry) for entry in report["agents"]]
        return cls(report["passed"], report["verdict"], Reason.all_of(report), agents, report)

    @property
    def agent(self) -> Agent:
        """The only one."""
        if len(self.agents) != 1:
            raise AssertionError(f"expected one agent, but there are {len(self.agents)}")
        return self.agents[0]
