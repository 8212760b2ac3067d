"""Simulated LTE surveys, for the demo, the tests and the benchmarks. They show that things work, never how well."""

from models.simulator.native import csv_bytes, locate_body
from models.simulator.survey import Kind, simulate
from models.wire import wire_scans

__all__ = ["Kind", "csv_bytes", "locate_body", "simulate", "wire_scans"]
