"""How hot loops are compiled: without the GIL, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` with Numba on its first call.

    Numba checks its cache against the kernel's own file only, so a kernel and all that it calls
    belong in one file.
    """
    compile_ = numba.njit(nogil=True, cache=True, error_model="numpy", **options)
    return cast(Function, compile_(function))
