"""How hot loops are compiled: without the GIL, and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from relisten.progress import note

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` with Numba on its first call.

    Numba checks its cache against the kernel's own file only, so a kernel and all that it calls
    belong in one file.
    """
    # Nothing calls a kernel through a C pointer, and building that wrapper takes time.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    with suppress(RuntimeError):  # With nowhere to write a cache, each process compiles.
        compiled.enable_caching()
    return cast(Function, compiled)


class _Announcer(event.Listener):
    """Explains the pause, the first time that a kernel is not in the cache."""

    announced = False

    def on_start(self, event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            note("Compiling for this machine, which takes a few seconds on first use.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
