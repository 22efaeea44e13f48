"""The API's objects, as its schema describes them. Times are ISO 8601, and a later release may add keys."""

from typing import Any, Literal, TypedDict

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Verdict = Literal["unreviewed", "confirmed", "rejected"]
Finding = Literal["bleeding", "possible", "earlier_detector", "none", "unmeasured"]


class Job(TypedDict):
    id: str
    kind: str
    state: State
    progress: float
    seconds_left: float | None
    error: str | None
    files: dict[str, str]
    result: Any
    params: dict[str, Any]
    case: str | None
    dataset: str | None
    attempt: int
    created_at: str
    started_at: str | None
    finished_at: str | None
    pictures_withheld: bool


class LogLine(TypedDict):
    at: str
    attempt: int
    worker: str
    text: str


class Part(TypedDict):
    name: str
    size: int
    sha256: str | None
    duration_s: float | None


class Case(TypedDict):
    id: str
    name: str
    tags: list[str]
    parts: list[Part]
    job: Job
    created_at: str
    finding: Finding | None
    episodes: int | None
    unreviewed: int | None
    possible: int | None
    bleeding_s: float | None
    earlier_detector: bool


class Comment(TypedDict):
    id: str
    case: str
    review: str | None
    author: str | None
    time_s: float | None
    text: str
    created_at: str


class Review(TypedDict):
    id: str
    case: str
    version: int
    verdict: Verdict
    start_s: float | None
    end_s: float | None
    reviewer: str | None
    reviewed_at: str
    comments: list[Comment]


class Episode(TypedDict):
    label: str
    episode: int | None
    origin: Literal["model", "added", "earlier"]
    verdict: Verdict
    counts: bool
    likely: bool | None
    reason: str | None
    start_s: float
    end_s: float
    model: dict[str, Any] | None
    figures: dict[str, Any] | None
    review: Review | None
    clip: dict[str, float]


class Redaction(TypedDict):
    kind: Literal["text", "outside", "manual"]
    start_s: float
    end_s: float
    box: dict[str, float] | None


class Redactions(TypedDict):
    text_checked: bool
    redactions: list[Redaction]
    restored: list[Redaction]


class Dataset(TypedDict):
    id: str
    name: str
    origin: str
    options: dict[str, Any]
    is_ready: bool
    contents: dict[str, Any]
    job: Job | None
    created_at: str


class Model(TypedDict):
    id: str
    name: str
    version: int | None
    sha256: str | None
    origin: str
    promoted: bool
    parent: str | None
    datasets: list[str]
    card: dict[str, Any]
    bundle: str
    created_at: str
