"""Long loops say how far they are through `track`. The library shows nothing; a front end sets `display`."""

from collections.abc import Callable, Iterable

display: Callable[[Iterable, str, int], Iterable] | None = None


def track[Item](items: Iterable[Item], what: str, total: int) -> Iterable[Item]:
    return display(items, what, total) if display else items
