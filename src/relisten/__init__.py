"""Reliability measures, confidence weights and recommendations from listening logs."""

# Names load on first use, so that `relisten --help` does not wait for Polars or Numba.
import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
