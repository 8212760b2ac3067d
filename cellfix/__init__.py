"""A typed client of the Cellfix service."""

from cellfix.client import Client
from cellfix.errors import CellfixError, ProblemError, TrainingError, UnreachableError

__all__ = ["CellfixError", "Client", "ProblemError", "TrainingError", "UnreachableError"]
