"""Sharing out a list of independent tasks among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def in_lanes(work: Callable[[slice], None], lanes: int, name: str) -> None:
    """Each thread is given a slice, and together these cover any list once."""
    with ThreadPoolExecutor(lanes, f"certify: {name}") as pool:
        list(pool.map(work, (slice(lane, None, lanes) for lane in range(lanes))))
