"""Mesh health, which needs no reference and no model."""

from judge3d.core.columns import columns_of
from judge3d.core.contracts import Subject
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Mesh
from judge3d.core.records import Outcome
from judge3d.io.cache import Cache, Key
from judge3d.metrics.per_asset import Measuring, shape_flags
from judge3d.shapes.health import Welded

VERSION = 1


class Health(Measuring):
    name, title = "health", "Checking meshes"
    columns = columns_of(name)

    def __init__(self, cache: Cache, reading: Fingerprint) -> None:
        super().__init__(cache)
        self._reader = reading["reader"]
        self.signature = signature({self.name: VERSION, "read": reading})

    def key(self, subject: Subject) -> Key:
        assert subject.asset
        return Key.of("measures", VERSION, health=subject.asset.digest, reader=self._reader)

    def measure(self, subject: Subject) -> Outcome:
        assert subject.asset
        shape = subject.asset.load()
        if not isinstance(shape, Mesh):
            raise Unscorable(f"mesh health does not apply to {type(shape).__name__.lower()}")
        return Outcome(None, flags=shape_flags(shape), parts=Welded(shape).scores())
