"""A pass does one kind of work, such as captioning, for many items.

It skips what the cache already holds, reports its progress, and shares the rest with any other process that uses the
same cache. An item whose work raises SampleError gets a Failure, and the pass goes on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from judge3d.core.contracts import Progress
from judge3d.core.errors import Failure, SampleError
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out

Item = TypeVar("Item")
Entry = TypeVar("Entry")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Pass:
    """One pass over many items.

    Attributes:
        title: What the progress bar says.
        threads: Returns how many items may be worked on at once. It is called only if there is work to do, because
            finding that out can take the import of torch.
    """

    title: str
    cache: Cache
    progress: Progress
    threads: Callable[[], int] = lambda: 1

    def cached(
        self,
        items: Sequence[Item],
        *,
        key: Callable[[Item], Key],
        compute: Callable[[Item], Entry],
        read: Callable[[Item, Entry], Result],
        is_usable: Callable[[Entry], bool] = lambda entry: True,
    ) -> list[Result | Failure]:
        """Return each item's result, where an item's work is one entry of the cache.

        Args:
            key: Returns the key of an item's entry.
            compute: Does the work for an item that has no entry, and returns the entry to store.
            read: Turns an item's entry, new or cached, into its result.
            is_usable: Returns False for a cached entry that must be computed again.
        """

        def look_up(item: Item) -> Entry | None:
            entry: Entry | None = self.cache.get(key(item))
            return entry if entry is not None and is_usable(entry) else None

        def work(item: Item) -> Result:
            entry = look_up(item)  # another process may have stored it by now
            if entry is None:
                entry = compute(item)
                self.cache.put(key(item), entry)
            return read(item, entry)

        results: dict[int, Result | Failure] = {}
        for index, item in enumerate(items):
            try:
                entry = look_up(item)
                if entry is not None:
                    results[index] = read(item, entry)
            except SampleError as error:
                results[index] = Failure.of(error)
        uncached = [index for index in range(len(items)) if index not in results]
        computed = self.claimed([items[index] for index in uncached], claim=key, work=work)
        results.update(zip(uncached, computed, strict=True))
        return [results[index] for index in range(len(items))]

    def claimed(
        self,
        items: Sequence[Item],
        *,
        claim: Callable[[Item], Key | None],
        work: Callable[[Any], Result],
        draw: Callable[[Item], object] = lambda item: item,
    ) -> list[Result | Failure]:
        """Return each item's result, where the work uses the cache itself, because it has several entries.

        Args:
            claim: Returns the key that a process locks while it works on an item, or None if all of it is cached.
            work: Returns an item's result. It is given what `draw` returned.
            draw: Does the part of the work that must run in the caller's thread, as OpenGL must.
        """
        claims = [claim(item) for item in items]
        advance = self.progress(self.title, sum(key is not None for key in claims))

        def work_on_drawn(drawn: object) -> Result | Failure:
            return drawn if isinstance(drawn, Failure) else _attempt(work, drawn)

        return share_out(
            self.cache,
            work_on_drawn,
            items,
            claims,
            self.threads,
            first=lambda item: _attempt(draw, item),
            advance=advance,
        )


def _attempt(work: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        return work(item)
    except SampleError as error:
        return Failure.of(error)
