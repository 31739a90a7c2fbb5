"""Seeded listening logs with known effects, for demos, tests and benchmarks."""

from relisten.simulation.effects import Effects
from relisten.simulation.generate import simulate, simulate_batches, simulator_bytes

__all__ = ["Effects", "simulate", "simulate_batches", "simulator_bytes"]
