"""Reliability measures, confidence weights and recommendations from listening logs."""

import sys
from types import ModuleType

import lazy_loader

# Names load on first use, so that `relisten --help` does not wait for Polars or Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage `loves` must not hide the function `loves`.
        if not (isinstance(value, ModuleType) and name in __all__):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
