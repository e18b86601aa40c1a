"""The shapes that a run's assets are compared with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from judge3d.assets import AssetFile
from judge3d.assets.formats import format_of
from judge3d.core.contracts import Asset, Subject
from judge3d.core.digests import SHORT, digest_json
from judge3d.core.errors import RunError, SampleError, Unscorable
from judge3d.core.geometry import Shape
from judge3d.core.notices import warn_of
from judge3d.core.records import Prompt, Sample
from judge3d.core.settings import BY_FORMAT, Settings
from judge3d.core.text import text_key
from judge3d.inputs.discovery import find_samples
from judge3d.io.cache import Cache


def find_references(folder: Path, prompts: Sequence[Prompt]) -> list[Sample]:
    if not folder.exists():
        raise RunError(f"there is no references folder {folder}.")
    found = find_samples(folder, prompts, as_references=True)
    warn_of("References that match no prompt", found.unmatched)
    return [sample for sample in found.samples if sample.path]


@dataclass(frozen=True)
class _Reference:
    """A fault in it is not the generator's, so it leaves the sample unscored."""

    file: AssetFile

    @property
    def digest(self) -> str:
        with self._blamed():
            return self.file.digest

    @property
    def pre_rendered(self) -> bool:
        return self.file.pre_rendered

    @property
    def axis(self) -> str | None:
        return self.file.axis

    def load(self) -> Shape:
        with self._blamed():
            return self.file.load()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except SampleError as error:
            raise Unscorable(f"the reference {self.file.path}: {error}") from error


class ReferenceSet:
    """`found` are from a folder of references. They serve the prompts for which a manifest names none."""

    def __init__(
        self, samples: Sequence[Sample], found: Sequence[Sample], root: Path | None, settings: Settings, cache: Cache
    ) -> None:
        self._settings, self._cache, self.root = settings, cache, root
        self._found: dict[Prompt, list[Sample]] = defaultdict(list)
        for reference in found:
            self._found[reference.prompt].append(reference)
        self._listed: dict[Prompt, dict[Path, Sample]] = {sample.prompt: {} for sample in samples}
        for sample in (sample for sample in samples if sample.reference):
            assert sample.reference
            self._listed[sample.prompt][sample.reference] = Sample("", sample.prompt, path=sample.reference)
        self._stood: dict[Path | None, str] = {}
        self._files: dict[tuple[Path | None, bool], AssetFile] = {}

    @cached_property
    def label(self) -> str:
        digests = sorted((prompt.text, "" if isinstance(own, str) else own.digest) for prompt, own in self.all())
        axis = f",up={self._settings.reference_up}" if self._settings.reference_up else ""
        return f"{len(digests)}@{digest_json(digests)[:SHORT]}{axis}"

    def all(self) -> list[tuple[Prompt, Asset | str]]:
        every: list[tuple[Prompt, Asset | str]] = []
        for sample in (sample for prompt in self._listed for sample in self._of(prompt)):
            file = self._file(sample, bare=False)
            reference = _Reference(replace(file, up=self._stood[file.path]) if file.path in self._stood else file)
            try:
                _ = reference.digest
                every.append((sample.prompt, reference))
            except SampleError as error:
                every.append((sample.prompt, str(error)))
        return every

    def without_an_axis(self) -> list[Sample]:
        """As the samples of one more method."""
        if self._settings.reference_up or "" in self._settings.up_rules:
            return []
        return [replace(own, method="the references") for prompt in self._listed for own in self._of(prompt)]

    def stand(self, samples: Iterable[Sample]) -> None:
        """`all` turns them so from now on."""
        _ = self.label  # which is of the files as they were given
        self._stood = {sample.path: sample.up for sample in samples if sample.up}

    def _of(self, prompt: Prompt) -> list[Sample]:
        return list(self._listed[prompt].values()) or self._found[prompt]

    def pair(self, subject: Subject, *, bare: bool) -> tuple[Asset, Asset]:
        """Unless the user gave an axis, both turn as the reference does, so the files' own coordinates are compared.
        A GLB and an OBJ of one shape often hold the same numbers, whatever their formats call up."""
        assert isinstance(subject.asset, AssetFile)
        chosen = self._chosen(subject.sample)
        reference, up = self._file(chosen, bare), subject.sample.up
        if not self._has_given_axis(subject.sample):
            with suppress(SampleError):  # its digest says so
                up = format_of(reference.path).up
            up = up or "+z"
            reference = reference if reference.up or up != "+z" else replace(reference, up=up)
        return replace(subject.asset, up=up, bare=bare), _Reference(reference)

    def axes_may_differ(self, subject: Subject) -> bool:
        paths = subject.sample.path, self._chosen(subject.sample).path
        formats = {path.suffix.lower() for path in paths if path}
        return len(formats) > 1 and not self._has_given_axis(subject.sample)

    def _has_given_axis(self, sample: Sample) -> bool:
        return bool(sample.up or self._chosen(sample).up or self._settings.reference_up)

    def _chosen(self, sample: Sample) -> Sample:
        if sample.reference:
            return self._listed[sample.prompt][sample.reference]
        known = self._of(sample.prompt)
        named = [own for own in known if text_key(Path(own.name).stem) == text_key(Path(sample.name).stem)]
        if len(known) != 1 and len(named) != 1:
            raise Unscorable(
                f"this prompt has {len(known)} references, and none has this sample's name; pair them in a manifest"
                if known
                else "it has no reference"
            )
        return (named if len(named) == 1 else known)[0]

    def _file(self, reference: Sample, bare: bool) -> AssetFile:
        assert reference.path
        if (reference.path, bare) not in self._files:
            up = reference.up or self._settings.reference_up or self._settings.up_rules.get("")
            level = self._settings.grid_level
            file = AssetFile(reference.path, None if up == BY_FORMAT else up, self.root, level, self._cache, bare)
            self._files[reference.path, bare] = file
        return self._files[reference.path, bare]
