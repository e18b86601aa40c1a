"""The metric `distances`, which compares the renders of each method with the real set."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

from pydantic import TypeAdapter

from judge3d.core.columns import NOT_NEGATIVE, Column
from judge3d.core.contracts import Asset, Progress, Subject, Tool
from judge3d.core.digests import counted_digest
from judge3d.core.errors import Failure, RunError
from judge3d.core.geometry import Floats
from judge3d.core.notices import warn_of
from judge3d.core.protocols import Look, look_fields
from judge3d.core.records import DESCRIPTIVE_FLAGS, Evidence, Outcome, meaning_of
from judge3d.core.settings import Settings
from judge3d.core.signatures import Signature
from judge3d.io.cache import Key
from judge3d.metrics.base import Needs
from judge3d.metrics.context import Context
from judge3d.metrics.distances import cutouts
from judge3d.metrics.distances.features import COLOUR_LOOKS, Featured, Features
from judge3d.metrics.distances.objects import Objects
from judge3d.metrics.sets import Figure, MeasuredSet, SetMeasurements, SetMetric, SetSize
from judge3d.metrics.wording import counted, model_phrase
from judge3d.stats.set_distances import FeatureSet, frechet_distance, kernel_distance

MIN_FRECHET_OBJECTS = 30
"""Many views of a few assets fill a covariance matrix, and still say little of how assets vary."""
_KERNEL = Column("kernel", "lower", title="kernel distance", headline=True, of_set=True)
_FRECHET = Column("frechet", "lower", title="Fréchet distance", bounds=NOT_NEGATIVE, of_set=True, biased_by_size=True)
_IN_LOOK = {"lit": "in lit colour", "unlit": "in unlit colour", "clay": "as clay", "normal": "as normal maps"}
_PRE_RENDERED = "pre-rendered views have no surface to draw as clay or normals; --set-look lit compares them"
_ByLook = dict[Look, Featured]
_ByObject = Mapping[str, Sequence[Floats]]


class Distances(SetMetric):
    """Measures the Frechet and the kernel distance between the features of each method's renders and the real set's."""

    name = "distances"
    version = 1
    needs = Needs(prompt=False, views=True, reference_set=True, models=("picture_model",))
    protocol_settings = ("look", "set_look", "set_views", "set_pitch", "set_fov")
    columns: Sequence[Column] = (_KERNEL, _FRECHET)

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        if context.real_set is None:
            raise RunError(
                "the metric distances needs a real set: a folder of shapes after --references, a folder of pictures "
                "after --real-pictures, or pictures as --prompts."
            )
        self._real = context.real_set
        self._looks = _looks_of(context.tools.settings)
        if self._real.pictures and not set(self._looks) <= set(COLOUR_LOOKS):
            raise RunError(
                f"clay and normal maps cannot be compared with the {self._real.kind}, which are in colour. Give "
                "--set-look lit, or compare them with shapes after --references."
            )
        self._objects = Objects(context.samples, self._real.members)
        if len(set(self._objects.of_members)) < 2:
            raise RunError(f"the {self._real.kind} show fewer than 2 different objects, which is too few for a set.")
        self._features = Features(context.tools)
        self._tools_for_real_set: list[Tool] | None = None
        self._real_feature_sets: dict[Look, FeatureSet] = {}
        has_colour = any(look in COLOUR_LOOKS for look in self._looks)
        self.needs = replace(type(self).needs, colour=has_colour, reference_set=not self._real.pictures)
        self.columns = [_in_look(column, look) for look in self._looks for column in (_KERNEL, _FRECHET)]

    @property
    def signature(self) -> Signature:
        tools = self.context.tools
        members = sorted((member.name, member.digest) for member in self._real.members)
        return Signature.of(
            {
                self.name: self.version,
                "render": {**tools.renderer.fingerprint, **look_fields(*self._looks), **tools.reading},
                "turntable": self._features.turntable,
                "cutout": cutouts.VERSION,
                "model": self._features.model.fingerprint,
                "real": {self._real.kind.replace(" ", "_"): counted_digest(members)},
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if self._tools_for_real_set is None:
            is_cached = self._features.has_pictures(self._real.pictures)
            self._tools_for_real_set = self._tools_for(self._real.shapes()) if is_cached else [self._features.model]
        asset = self._drawable(subject)
        return self._tools_for([asset] if asset else []) or self._tools_for_real_set

    def _tools_for(self, assets: Sequence[Asset]) -> list[Tool]:
        if all(self._features.has_assets(assets, look) for look in self._looks):
            return []
        return [self.context.tools.renderer, self._features.model]

    def _drawable(self, subject: Subject) -> Asset | None:
        needs_surface = not set(self._looks) <= set(COLOUR_LOOKS)
        return None if subject.asset and subject.asset.pre_rendered and needs_surface else subject.asset

    def tools_for_refusals(self) -> list[Tool]:
        width_decides = len(set(self._objects.of_members)) >= MIN_FRECHET_OBJECTS
        return [self._features.model] if width_decides and not self._features.width(may_use_model=False) else []

    def refusals(self, subjects: Sequence[Subject], *, may_use_models: bool) -> list[str]:
        views = self.context.tools.settings.set_views
        real_pictures = len(self._real.pictures) or views * len(self._real.members)
        real = SetSize(len(set(self._objects.of_members)), len(self._real.members), real_pictures)
        width = self._features.width(may_use_model=may_use_models and bool(self.tools_for_refusals()))
        objects_by_method = defaultdict(list)
        for subject in filter(self._drawable, subjects):
            objects_by_method[subject.sample.method].append(self._objects.of_prompt[subject.sample.prompt])
        reasons = []
        for method, objects in objects_by_method.items():
            size = SetSize(len(set(objects)), len(objects), views * len(objects))
            reasons.append(_why_no_kernel(method, size) or _why_no_frechet(method, size, real, width))
        return [reason for reason in reasons if reason]

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        real = list(zip(self._objects.of_members, self._real_features(progress), strict=True))
        assets = {index: asset for index, subject in enumerate(subjects) if (asset := self._drawable(subject))}
        results = dict(zip(assets, self._in_every_look(list(assets.values()), progress), strict=True))
        sets: dict[str, list[tuple[str, _ByLook]]] = {sample.method: [] for sample in self.context.samples}
        outcomes = []
        for index, subject in enumerate(subjects):
            result = results.get(index)
            if result is None:
                outcomes.append(Outcome(reason=_PRE_RENDERED, applies=False) if subject.asset else Outcome())
            elif isinstance(result, Failure):
                outcomes.append(Outcome(reason=result.reason))
            else:
                outcomes.append(Outcome(flags=_flags_of(result)))
                sets[subject.sample.method].append((self._objects.of_prompt[subject.sample.prompt], result))
        advance = progress("Measuring distances between sets", len(sets))
        methods = {}
        for method, members in sets.items():
            methods[method] = self._measure(method, members, real)
            advance(1)
        self._real_feature_sets.clear()
        self.measurements = SetMeasurements(self._real.kind, _size_of(real), self._real_flags(real), methods)
        return outcomes

    def _in_every_look(self, assets: Sequence[Asset], progress: Progress) -> list[_ByLook | Failure]:
        results: list[_ByLook | Failure] = []
        for of_asset in zip(*(self._features.of_assets(assets, look, progress) for look in self._looks), strict=True):
            failure = next((result for result in of_asset if isinstance(result, Failure)), None)
            results.append(failure or dict(zip(self._looks, of_asset, strict=True)))
        return results

    def _real_features(self, progress: Progress) -> list[_ByLook]:
        """Raise RunError if a member cannot be used, because a real set without it would be another set."""
        if self._real.pictures:
            pictures = self._features.of_pictures(self._real.pictures, progress)
            results = [item if isinstance(item, Failure) else {self._looks[0]: item} for item in pictures]
        else:
            results = self._in_every_look(self._real.shapes(), progress)
        faults = [
            result.reason if member.name in result.reason else f"{member.name}: {result.reason}"
            for member, result in zip(self._real.members, results, strict=True)
            if isinstance(result, Failure)
        ]
        if faults:
            warn_of("Cannot be used in the real set", faults if len(faults) > 1 else [], shown=50)
            raise RunError(
                f"{len(faults):,} of the {len(results):,} {self._real.kind} cannot be used ({faults[0]}). Mend or "
                "remove each, since every distance depends on the whole real set. The work so far is cached."
            )
        return [result for result in results if not isinstance(result, Failure)]

    def _real_flags(self, real: Sequence[tuple[str, _ByLook]]) -> dict[str, int]:
        flagged = defaultdict(list)
        for member, (_, features) in zip(self._real.members, real, strict=True):
            for flag in set(_flags_of(features)) - DESCRIPTIVE_FLAGS:
                flagged[flag].append(member.name)
        for flag, names in sorted(flagged.items()):
            warn_of(f"In the real set, {flag} ({meaning_of(flag)})", names, shown=4)
        return {flag: len(names) for flag, names in sorted(flagged.items())}

    def _measure(
        self, method: str, members: Sequence[tuple[str, _ByLook]], real: Sequence[tuple[str, _ByLook]]
    ) -> MeasuredSet:
        size = _size_of(members)
        if reason := _why_no_kernel(method, size):
            return MeasuredSet(size, {column.name: Figure(reason=reason) for column in self.columns})
        figures = {}
        for look in self._looks:
            width = real[0][1][look].vectors.shape[1]
            refusal = _why_no_frechet(method, size, _size_of(real), width)
            kernel, frechet = self._distances(
                method, look, _by_object(members, look), _by_object(real, look), not refusal
            )
            figures[_in_look(_KERNEL, look).name] = kernel
            figures[_in_look(_FRECHET, look).name] = replace(frechet, reason=refusal)
        return MeasuredSet(size, figures)

    def _distances(self, method: str, look: Look, ours: _ByObject, real: _ByObject, with_frechet: bool) -> list[Figure]:
        """Return the kernel and the Frechet distance. They are cached, because large sets take minutes."""
        bundles = self._objects.bundles_for(method)

        def compute() -> list[dict[str, object]]:
            # The methods of a suite have the same bundles, so the sums within the real set serve them all.
            known = self._real_feature_sets.get(look)
            if known is None or known.bundles != bundles:
                self._real_feature_sets[look] = FeatureSet(real, bundles)
            sets = FeatureSet(ours, bundles), self._real_feature_sets[look]
            kernel = kernel_distance(*sets)
            frechet = frechet_distance(*sets) if with_frechet else None
            return [asdict(Figure(kernel.estimate, over_all_pairs=kernel.over_all_pairs)), asdict(Figure(frechet))]

        contents = [_digest_of(ours), _digest_of(real)]
        key = Key.of("distances", self.version, sets=contents, pools=list(bundles.of_pool), frechet=with_frechet)
        return TypeAdapter(list[Figure]).validate_python(self.context.tools.cache.remember(key, compute))

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        turntable = signature.part("turntable")
        looks = signature.part("render").get("look", "unlit").partition("/")[0].split("+")
        return (
            f"Distances between sets use the features of {model_phrase(signature, 'model')} for "
            f"{counted(turntable['count'], 'turntable view')} of each asset (pitch {turntable['pitch']} degrees, field "
            f"of view {turntable['fov']} degrees), {' and '.join(_IN_LOOK[look] for look in looks)}. On both sides, a "
            "plain or transparent background was made grey and the picture was cropped to its subject. Kernel distance "
            "is the unbiased squared MMD with the kernel (x.y / d + 1)^3, not scaled, over all pairs of pictures that "
            "do not belong to one prompt or object."
        )


def _looks_of(settings: Settings) -> list[Look]:
    """Return the looks in a fixed order."""
    given = settings.looks_of_sets
    if set(COLOUR_LOOKS) <= set(given):
        raise RunError("--set-look: choose one of lit and unlit, since the distances have one pair of colour columns.")
    in_order: tuple[Look, ...] = ("lit", "unlit", "normal", "clay")
    return [look for look in in_order if look in given]


def _in_look(column: Column, look: Look) -> Column:
    if look in COLOUR_LOOKS:
        return column
    return replace(column, name=f"{column.name}_{look}", title=f"{column.title} {_IN_LOOK[look]}")


def _why_no_kernel(method: str, size: SetSize) -> str:
    if size.objects >= 2:
        return ""
    return f"a distance needs at least 2 objects in each set, and {method} has {size.objects}"


def _why_no_frechet(method: str, size: SetSize, real: SetSize, width: int | None) -> str:
    """With no more pictures than features, a covariance is singular, and the distance mostly measures size."""
    for name, side in (("the real set", real), (method, size)):
        if side.objects < MIN_FRECHET_OBJECTS:
            return (
                f"a Fréchet distance needs at least {MIN_FRECHET_OBJECTS} objects in each set, and {name} has "
                f"{side.objects}"
            )
        if width and side.pictures <= width:
            return (
                f"a Fréchet distance needs more pictures in each set than the model's {width:,} features, and {name} "
                f"has {side.pictures:,}"
            )
    return ""


def _flags_of(features: _ByLook) -> tuple[str, ...]:
    return tuple(dict.fromkeys(flag for featured in features.values() for flag in featured.flags))


def _size_of(members: Sequence[tuple[str, _ByLook]]) -> SetSize:
    pictures: Counter[str] = Counter()
    for name, features in members:
        pictures[name] += len(next(iter(features.values())).vectors)
    return SetSize(len(pictures), len(members), pictures.total())


def _by_object(members: Iterable[tuple[str, _ByLook]], look: Look) -> _ByObject:
    by_object = defaultdict(list)
    for name, features in members:
        by_object[name].append(features[look].vectors)
    return by_object


def _digest_of(features: _ByObject) -> str:
    digest = hashlib.sha256()
    for name, arrays in features.items():
        for vectors in arrays:
            digest.update(f"{name}{vectors.shape}".encode() + vectors.tobytes())
    return digest.hexdigest()
