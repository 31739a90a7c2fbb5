"""How hot loops are compiled: without the GIL, and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from relisten.progress import note

Function = TypeVar("Function", bound=Callable[..., Any])

_FIRST_USE = "Compiling for this machine, which takes a few seconds on first use."
_NOWHERE_TO_CACHE = (
    "Compiling for this machine. To do so only once, set NUMBA_CACHE_DIR to a writable folder."
)


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` with Numba on its first call.

    Numba checks its cache against the kernel's own file only, so a kernel and all that it calls
    belong in one file.
    """
    # Nothing calls a kernel through a C pointer, and building that wrapper takes time.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    try:
        compiled._cache = _Cache(function)  # type: ignore[attr-defined]
    except RuntimeError:
        _ANNOUNCER.message = _NOWHERE_TO_CACHE
    return cast(Function, compiled)


class _Cache(caching.FunctionCache):
    """Numba's own, except that it loads compiled code without first loading the whole compiler."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # On a full disk, the next process compiles again.
            super().save_overload(sig, data)


class _Announcer(event.Listener):
    """Explains the pause, the first time that a kernel is not in the cache."""

    announced = False
    message = _FIRST_USE

    def on_start(self, event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            note(self.message)

    def on_end(self, event: event.Event) -> None:
        pass


_ANNOUNCER = _Announcer()
event.register("numba:compile", _ANNOUNCER)
