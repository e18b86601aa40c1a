"""Without prompts, only the assets' names can show whether several folders hold attempts at the same things."""

import re
from collections.abc import Collection, Sequence

_COUNTED = re.compile(r"(\D*)(\d+)")


def hold_the_same_assets(folders: Sequence[Collection[str]]) -> bool:
    """Return whether folders with these names in them are methods, so that a name which one lacks is a failure.

    That is so if most of each folder's names are in the largest too. Otherwise they are categories or unrelated sets.
    """
    name_sets = [set(names) for names in folders]
    largest = max(name_sets, key=len)
    if all(names == largest for names in name_sets):
        return True
    # Categories of 50 and 80 assets may both count from 1, and the smaller one then lacks nothing.
    if all(map(_only_count_up, name_sets)):
        return False
    return all(2 * len(names & largest) > len(names) for names in name_sets)


def _only_count_up(names: Collection[str]) -> bool:
    """Return whether the names differ only in a number, which runs from 0 or 1 without a gap."""
    labels = set()
    numbers = set()
    for name in names:
        counted = _COUNTED.fullmatch(name)
        if not counted:
            return False
        labels.add(counted[1])
        numbers.add(int(counted[2]))
    return len(labels) == 1 and min(numbers) <= 1 and max(numbers) - min(numbers) + 1 == len(numbers)
