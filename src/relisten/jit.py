"""How hot loops are compiled: without the GIL, and cached on disk."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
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
# Nothing calls a kernel through a C pointer, and building that wrapper takes time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` with Numba on its first call.

    A kernel may use the kernels, intrinsics and numbers that its module imports by name.
    """
    compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
    try:
        compiled._cache = _Cache(function)  # type: ignore[attr-defined]
    except RuntimeError:
        _ANNOUNCER.message = _NOWHERE_TO_CACHE
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """A part of a kernel. It compiles sooner, but Python must never call it."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(function, **options))


class _Cache(caching.FunctionCache):
    """Numba's own, except that it loads compiled code without first loading the whole compiler,
    and goes stale with any file that the code was made from, not only the kernel's.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _stamp(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # On a full disk, the next process compiles again.
            super().save_overload(sig, data)


@cache
def _stamp(name: str) -> bytes:
    """A digest of a module's source and numbers, and of the compiled modules that it draws on."""
    module = sys.modules[name]
    digest = hashlib.sha256(_source(name))
    for value in vars(module).values():
        origin = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", None)
        if isinstance(value, Number):
            digest.update(repr(value).encode())
        elif origin and origin != name and _holds_compiled_code(origin):
            digest.update(_stamp(origin))
    return digest.digest()


def _holds_compiled_code(name: str) -> bool:
    ours = name.startswith("relisten.") and name != __name__
    return ours and any(word in _source(name) for word in (b"from numba", b"relisten.jit"))


@cache
def _source(name: str) -> bytes:
    return Path(inspect.getfile(sys.modules[name])).read_bytes()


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
