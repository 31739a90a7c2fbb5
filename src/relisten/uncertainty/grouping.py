"""Which group an event belongs to: by its context, its local time, its artist or its user."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from relisten.errors import ParameterError
from relisten.formats.values import fold
from relisten.log.log import Log
from relisten.log.lookup import artist_names
from relisten.log.partition import Partition
from relisten.uncertainty.listeners import cluster_users

_LOCAL = pl.col("local")
_DAYPARTS = pl.Series(["night", "morning", "afternoon", "evening"])
_WEEKDAYS = pl.Series(
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
)


def _named(names: pl.Series, index: pl.Expr) -> pl.Expr:
    return pl.lit(names.cast(pl.Enum(names))).gather(index)


CLOCK_GROUPS = {
    "daypart": _named(_DAYPARTS, _LOCAL.dt.hour() // 6),
    "hour": _LOCAL.dt.hour(),
    "weekday": _named(_WEEKDAYS, _LOCAL.dt.weekday() - 1),
    "month": _LOCAL.dt.month(),
}


def groupings(log: Log) -> list[str]:
    """The values of `by` that are worth trying on `log`, the likeliest first."""
    (context,) = log.map(lambda partition: partition.context, only=[0])
    return [*context, "daypart", "weekday"]


@dataclass(frozen=True, eq=False)
class Grouping:
    """The keys of the groups. A context column hides a built-in key of the same name."""

    keys: tuple[str, ...]
    timezone: str
    members: pl.DataFrame | None
    """`user`, as text, and the keys that belong to users."""
    artists: pl.Series | None = None
    """The spelling that stands for each artist."""

    @classmethod
    def checked(cls, log: Log, by: str | Sequence[str] | pl.DataFrame, timezone: str) -> "Grouping":
        _check_timezone(log, timezone)
        if isinstance(by, pl.DataFrame):
            if "user" not in by.columns or by.width < 2 or by["user"].is_duplicated().any():
                raise ParameterError(
                    "A frame given as by needs a user column, one row a user, and a group column."
                )
            if not log.users.cast(pl.String).is_in(by["user"].cast(pl.String).implode()).any():
                raise ParameterError("No user of the frame given as by is in the log.")
            return cls(tuple(by.drop("user").columns), timezone, by.cast({"user": pl.String}))
        keys = tuple(by) if isinstance(by, list | tuple) else (by,)
        if not keys or not all(isinstance(key, str) for key in keys):
            raise ParameterError(f"by must be a name, several or a Polars frame, not {by!r}.")
        clustered = "cluster" in keys and "cluster" not in groupings(log)
        members = cluster_users(log).cast({"user": pl.String}) if clustered else None
        by_artist = "artist" in keys and "artist" in log.catalogue.columns
        artists = artist_names(log) if by_artist else None
        return cls(tuple(dict.fromkeys(map(str, keys))), timezone, members, artists)

    def labels(self, partition: Partition, log: Log) -> pl.DataFrame:
        """The keys of each event."""
        return pl.DataFrame([self._label(key, partition, log).alias(key) for key in self.keys])

    def _label(self, key: str, partition: Partition, log: Log) -> pl.Series:
        if self.members is not None and key in self.members.drop("user"):
            users = log.users.slice(partition.first_user, len(partition.users)).cast(pl.String)
            own = users.to_frame().join(self.members, on="user", how="left", maintain_order="left")
            return own[key].gather(partition.user - partition.first_user)
        if key in partition.context:
            return partition.details[key]
        if key in CLOCK_GROUPS:
            utc = pl.Series("local", partition.time).cast(pl.Datetime("us", "UTC"))
            local = utc.dt.convert_time_zone(self.timezone).to_frame()
            return local.select(CLOCK_GROUPS[key]).to_series()
        if key == "artist" and key in log.catalogue.columns and self.artists is not None:
            return _respelled(log.catalogue[key].gather(partition.item), self.artists)
        artist = ["artist"] if "artist" in log.catalogue.columns else []
        known = ", ".join([*partition.context, *CLOCK_GROUPS, *artist, "cluster"])
        raise ParameterError(
            f"by must be one of {known}; not {key!r}. To group by another column, keep it when "
            "the log is read, with context=[...] or --context."
        )


def _respelled(names: pl.Series, spellings: pl.Series) -> pl.Series:
    """Each of `names` as it stands among `spellings`, or null."""
    names = names.cast(pl.String)
    distinct = names.drop_nulls().unique()
    ours, theirs = (pl.select(fold(pl.lit(text))).to_series() for text in (distinct, spellings))
    respelled = ours.replace_strict(theirs, spellings, default=None)
    return names.replace_strict(distinct, respelled, default=None, return_dtype=pl.String)


def _check_timezone(log: Log, timezone: str) -> None:
    try:
        pl.Series([0], dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone)
    except (pl.exceptions.PolarsError, TypeError):
        raise ParameterError(
            f"timezone must be a name such as Europe/Paris or UTC, not {timezone!r}."
        ) from None
    if timezone != "UTC" and not log.clock.calendar:
        raise ParameterError("This log has relative times, so a timezone does not apply to it.")
