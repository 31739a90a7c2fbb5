"""What requests and replies hold, and their limits."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, StrictStr

MAX_N = 1000
MAX_BODY_BYTES = 4_000_000
MAX_LIST = 100_000

Id = StrictInt | StrictStr
Time = StrictFloat | StrictStr
Count = Annotated[int, Field(ge=1, le=MAX_N, description="The most rows to return.")]
Ids = Annotated[list[Id], Field(max_length=MAX_LIST, fail_fast=True)]
Row = TypeVar("Row")


class Strict(BaseModel):
    # A misspelt `deny` must not pass unnoticed.
    model_config = ConfigDict(extra="forbid")


class Play(Strict):
    item: Id
    time: Time | None = Field(None, description="ISO text or seconds; by default just now.")
    listened: bool = True


class ListOptions(Strict):
    n: Count = 10
    kind: Literal["new", "repeat", "forgotten", "all"] | None = None
    at: Time | None = Field(None, description="When the list is for; by default the log's end.")
    allow: Ids | None = Field(None, description="Recommend only these items.")
    deny: Ids | None = Field(None, description="Never recommend these items.")
    per_artist: Count | None = None


class UserQuery(ListOptions):
    user: str


class ListRequest(ListOptions):
    """Give either `user` or `history`."""

    user: Id | None = None
    history: list[Id | Play] | None = Field(None, max_length=MAX_LIST, fail_fast=True)


class SimilarQuery(Strict):
    item: str
    n: Count = 10


class ExplainQuery(SimilarQuery):
    user: str


class Named(BaseModel):
    item: Id
    artist: str | None = None
    title: str | None = None


class Ranked(Named):
    rank: int
    score: float


class Recommendation(Ranked):
    source: Literal["new", "repeat", "trending"]


class Reason(Named):
    contribution: float
    listens: int
    skips: int
    last_played: datetime | float | None
    reliability: float | None
    hdi_width: float | None


class Rows(BaseModel, Generic[Row]):
    items: list[Row]


class Recommendations(Rows[Recommendation]):
    warnings: list[str] = Field(description="What was passed over, such as unknown items.")


class Health(BaseModel):
    status: Literal["ok", "stale"] = Field(description="stale: the model's file no longer loads.")
    method: str
    users: int
    items: int
    end: datetime | float = Field(description="The time of the model's last event.")
    loaded: datetime


class Problem(BaseModel):
    detail: str
