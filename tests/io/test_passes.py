"""The pass that every kind of cached work goes through."""

from pathlib import Path

import pytest

from judge3d.core.digests import NO_FINGERPRINT
from judge3d.core.errors import Failure, InvalidAsset, Unscorable
from judge3d.io.cache import Cache, Key
from judge3d.io.passes import Pass


class Squaring:
    """A pass that squares numbers, and records its work and its progress."""

    def __init__(self):
        self.computed = []
        self.progress = []

    def run(self, numbers, model="one", **options):
        def start(title, total):
            self.progress = [total, 0]
            return self.advance

        squaring = Pass("Squaring", Cache(Path("cache")), start)
        return squaring.cached(
            numbers,
            key=lambda number: Key.of("squares", 1, number=number, model=model),
            compute=self.square,
            read=lambda number, square: (number, square),
            **options,
        )

    def advance(self, steps):
        self.progress[1] += steps

    def square(self, number):
        self.computed.append(number)
        if number < 0:
            raise InvalidAsset("negative") if number == -1 else Unscorable("too low")
        return number**2


@pytest.fixture
def squaring():
    return Squaring()


def test_only_what_the_cache_lacks_is_computed_and_counted(squaring):
    squaring.run([2])
    assert squaring.run([3, 2, 0]) == [(3, 9), (2, 4), (0, 0)]
    assert (squaring.computed, squaring.progress) == ([2, 3, 0], [2, 2])


def test_a_failure_takes_its_items_place_and_is_not_cached(squaring):
    for _ in range(2):
        assert squaring.run([-1, 2, -2]) == [Failure("negative", asset_is_invalid=True), (2, 4), Failure("too low")]
    assert squaring.computed == [-1, 2, -2, -1, -2]


def test_an_unusable_entry_is_computed_again(squaring):
    squaring.run([2, 3])
    squaring.run([2, 3], is_usable=lambda square: square != 9)
    assert squaring.computed == [2, 3, 3]


def test_nothing_is_stored_under_a_model_without_a_fingerprint(squaring):
    assert squaring.run([2], model=NO_FINGERPRINT) == squaring.run([2], model=NO_FINGERPRINT) == [(2, 4)]
    assert (squaring.computed, list(Cache(Path("cache")).entries())) == ([2, 2], [])
