"""What solvers want to find again when they are next called."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Kept = TypeVar("Kept")


class Memo:
    """Objects are found by their class and, where there are several of one class, by a key."""

    def __init__(self) -> None:
        self._objects: dict[tuple[type, Hashable], Any] = {}

    def find(self, kind: type[Kept], key: Hashable = None) -> Kept | None:
        return self._objects.get((kind, key))

    def kept(self, kind: type[Kept], make: Callable[[], Kept], key: Hashable = None) -> Kept:
        """The one that is kept, made now if there is none. Two threads that make it at once get the same one."""
        found = self.find(kind, key)
        return self._objects.setdefault((kind, key), make()) if found is None else found

    def take(self, kind: type[Kept], key: Hashable = None) -> Kept | None:
        """It is no longer kept, so work that is cut short leaves nothing half done."""
        return self._objects.pop((kind, key), None)

    def put(self, value: object, key: Hashable = None) -> None:
        self._objects[type(value), key] = value

    def clear(self) -> list[object]:
        """Returns what was kept."""
        objects, self._objects = self._objects, {}
        return list(objects.values())
