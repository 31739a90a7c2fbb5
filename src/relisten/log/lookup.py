"""From an id that a person typed to its code."""

from typing import Any

import polars as pl

from relisten.errors import ParameterError
from relisten.log.log import Log


def user_code(log: Log, user: Any) -> int:
    """The code of `user`. Ids are compared as text, so that "42" finds 42."""
    code = log.users.cast(pl.String).index_of(str(user))
    if code is None:
        some = ", ".join(map(repr, log.users.head(3)))
        raise ParameterError(f"The log has no user {user!r}. Its first users are: {some}.")
    return code
