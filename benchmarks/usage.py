"""The time and memory that processes use, with all their descendants."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Self

import psutil

PEAK_POLL_S = 0.1
REST_S = 0.2


@dataclass
class Usage:
    wall_s: float = 0
    cpu_s: float = 0

    @classmethod
    def median(cls, rounds: list[Self]) -> Self:
        return cls(median(one.wall_s for one in rounds), median(one.cpu_s for one in rounds))


def cpu_s(*pids: int) -> float:
    """User and system time so far, to 10 ms. A child that has ended counts in its parent."""
    total = 0.0
    for process in _family(pids):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def resident_mb(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 1e6


@contextmanager
def timed(*pids: int) -> Iterator[Usage]:
    """Filled in when the block ends."""
    usage, before_s, began = Usage(), cpu_s(*pids), time.perf_counter()
    yield usage
    usage.wall_s = time.perf_counter() - began
    usage.cpu_s = cpu_s(*pids) - before_s


@contextmanager
def timed_to_rest(*pids: int) -> Iterator[Usage]:
    """As `timed`, but the CPU time includes what goes on after the block, such as the start of a spare child."""
    with timed(*pids) as whole:
        with timed() as usage:
            yield usage
        before_s = -REST_S
        while (now_s := cpu_s(*pids)) - before_s > REST_S / 5:
            before_s = now_s
            time.sleep(REST_S)
    usage.cpu_s = whole.cpu_s


class Peak:
    """The most memory that a process and its children have held: the sum of the kernel's high-water marks."""

    def __init__(self, pid: int) -> None:
        self.mb = 0.0
        self._pid = pid
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._watcher.join()
        self._look()

    def _watch(self) -> None:
        while not self._ended.wait(PEAK_POLL_S):  # A child takes its mark with it when it ends.
            self._look()

    def _look(self) -> None:
        kib = 0
        for process in _family((self._pid,)):
            with suppress(OSError):
                kib += sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())))
        self.mb = max(self.mb, kib * 1024 / 1e6)


def _family(pids: tuple[int, ...]) -> list[psutil.Process]:
    return [member for root in map(psutil.Process, pids) for member in (root, *root.children(recursive=True))]
