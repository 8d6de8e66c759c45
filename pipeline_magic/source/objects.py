"""Which names share an object, so that a change through one shows through the others."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pipeline_magic.source.changes import reach


@dataclass(eq=False)
class _Object:
    names: set[str] = field(default_factory=set)
    #: The objects that surely hold it, as `[a]` holds `a`.
    holders: set[_Object] = field(default_factory=set)
    #: Those that it may have been taken from, or that may have kept it.
    sources: set[_Object] = field(default_factory=set)
    keepers: set[_Object] = field(default_factory=set)
    contents: set[_Object] = field(default_factory=set)


class Objects:
    """Which names lead to one object, so that a change through one is a change to the others."""

    def __init__(self) -> None:
        self._named: dict[str, _Object] = defaultdict(_Object)

    def _of(self, name: str) -> _Object:
        self._named[name].names.add(name)
        return self._named[name]

    def bind(self, name: str, same_as: str | None = None) -> None:
        made = self._of(same_as) if same_as else _Object()
        self._named[name].names.discard(name)
        self._named[name] = made
        made.names.add(name)

    def put(self, item: str, container: str, surely: bool) -> None:
        inner, outer = self._of(item), self._of(container)
        (inner.holders if surely else inner.keepers).add(outer)
        outer.contents.add(inner)

    def take(self, part: str, whole: str) -> None:
        self.put(part, whole, surely=False)
        self._of(part).sources.add(self._of(whole))

    def copy(self, made: str, original: str) -> None:
        """A shallow copy: the two hold the same things."""
        self._of(made).contents.add(self._of(original))
        self._of(original).contents.add(self._of(made))

    def surely_changed(self, names: Iterable[str]) -> set[str]:
        return _names(reach(map(self._of, names), lambda each: each.holders))

    def possibly_changed(self, names: Iterable[str], within: Iterable[str]) -> set[str]:
        changed = set(map(self._of, names))
        # A part may be anything that its source holds.
        opened = {source for each in changed for source in each.sources}.union(map(self._of, within))
        changed |= reach(reach(opened, lambda each: each.sources), lambda each: each.contents)
        return _names(reach(changed, lambda each: each.holders | each.keepers))


def _names(objects: Iterable[_Object]) -> set[str]:
    return {name for each in objects for name in each.names}
