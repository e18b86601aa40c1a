"""Writing a selection: its manifest, and any links with their marks."""

from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from judge3d.assets import AssetFile
from judge3d.core.errors import RunError, SampleError
from judge3d.core.records import Sample, Source
from judge3d.decisions.choosing import Choice
from judge3d.decisions.costs import attempts_per_asset, cost_of_keeping
from judge3d.decisions.linking import Layout, folder_name_for, folder_of
from judge3d.decisions.manifest_rows import manifest_text, up_axes_of
from judge3d.inputs.selection_marks import MARK, Mark
from judge3d.io.links import LinkFolder, remove_empty_parents
from judge3d.io.outputs import OutputFolder
from judge3d.results.records import SampleRecord
from judge3d.results.stored import StoredRun


class SelectionFolder:
    """Gathers what was chosen of each method, and then writes it all, without replacing a file of the user's."""

    def __init__(self, run: StoredRun, out: Path, *, links: bool) -> None:
        self._is_one_file = out.suffix.lower() == ".csv"
        self.manifest = out if self._is_one_file else out / "manifest.csv"
        self.root = self.manifest.parent
        self._run = run
        self._links = links
        self._layout = Layout()
        self._samples: list[Sample] = []
        self._marks: dict[str, bytes] = {}
        self._linked: dict[Path, AssetFile] = {}
        if links and self._is_one_file:
            raise RunError("--links needs a folder as --out, and not a file.")

    def add(self, choice: Choice, rule: str, *, lists_gaps: bool) -> None:
        """Add one method. If it `lists_gaps`, a prompt that keeps no asset gets a row without a path."""
        folder = self._layout.new_folder(PurePosixPath(folder_name_for(choice.name)))
        attempts = attempts_per_asset(choice)
        samples = []
        for prompt, kept in choice.kept.items():
            for number, record in enumerate(kept):
                placed = self._placed(record, folder_of(record.sample, folder, number if len(kept) > 1 else None))
                samples.append(replace(placed, cost=cost_of_keeping(record, choice, attempts, self._run)))
            if lists_gaps and not kept:
                gap = self._where_now(choice.candidates[prompt][0].sample)
                samples.append(replace(gap, name="", path=None, up=None, checked_up=None))
        self._samples += [replace(sample, method=choice.name, selection=rule) for sample in samples]

        linked = {
            sample.path.relative_to(folder).as_posix(): sample
            for sample in samples
            if sample.path and sample.path.is_relative_to(folder)
        }
        if linked:
            mark = Mark(
                rule=rule,
                up={name: sample.up for name, sample in linked.items() if sample.up},
                checked_up={name: sample.checked_up for name, sample in linked.items() if sample.checked_up},
            )
            self._marks[f"{folder}/{MARK}"] = mark.model_dump_json(indent=2).encode()

    def write(self) -> None:
        self._refuse_place_among_assets()
        manifest = {self.manifest.name: manifest_text(self._samples).encode(errors="surrogateescape")}
        if self._is_one_file:
            OutputFolder(self.root, "one-file").write(manifest, keep=lambda name: True)
            return
        read = cache(Path.read_bytes)  # Many assets may share one texture.
        files = self._marks | {name: read(path) for name, path in self._layout.copies.items()}
        output, links = OutputFolder(self.root, "select"), LinkFolder(self.root)
        earlier_links = links.made()
        output.check(name for name in (*manifest, *files, *self._layout.links) if name not in earlier_links)
        # The manifest goes first and comes back last, so a folder that has one is whole.
        for name in output.write({}):
            remove_empty_parents(self.root, name)
        links.remove()
        output.write(files)
        links.write(self._layout.links)
        self._require_side_files()
        output.write(files | manifest, last=self.manifest.name)

    def _placed(self, record: SampleRecord, folder: PurePosixPath) -> Sample:
        """Return the sample as the manifest lists it. It gets links if asked, or if its side files need them."""
        sample = self._where_now(record.sample)
        assert sample.path
        up, checked_up = up_axes_of(record, sample.path, self._run)
        sample = replace(sample, up=up, checked_up=checked_up)
        if record.digest is None:  # The run could not read it, and the next will say why.
            return self._linked_as_it_is(sample, folder) if self._links else sample
        try:
            asset = self._run.asset(record)
        except SampleError as error:
            raise RunError(f"{record.sample.label}: {error}.") from error
        if not self._links and _has_same_files(replace(asset, root=self.root), asset):
            return sample
        if self._is_one_file:
            raise RunError(
                f"{asset.path} uses files from further up in the assets folder, which a manifest elsewhere cannot "
                "reach. Name a folder with --out, so that they can be placed beside it."
            )
        path = Path(self._layout.add(asset.path, asset.files(), self._layout.new_folder(folder)))
        self._linked[path] = asset
        return replace(sample, path=path)

    def _linked_as_it_is(self, sample: Sample, folder: PurePosixPath) -> Sample:
        assert sample.path
        try:
            files = AssetFile(sample.path, root=self._run.where_now(self._run.assets)).files()
        except SampleError:
            files = []
        return replace(sample, path=Path(self._layout.add(sample.path, files, self._layout.new_folder(folder))))

    def _where_now(self, sample: Sample) -> Sample:
        """Return a sample with the present paths of its files, which may have moved with the assets."""
        where_now = self._run.where_now
        prompt = sample.prompt
        if prompt.picture and prompt.picture.path:
            prompt = replace(prompt, picture=replace(prompt.picture, path=where_now(prompt.picture.path)))
        return replace(
            sample,
            prompt=prompt,
            path=sample.path and where_now(sample.path),
            reference=sample.reference and where_now(sample.reference),
            source=Source(where_now(sample.source.path)) if sample.source and sample.source.path else None,
        )

    def _refuse_place_among_assets(self) -> None:
        assets, root = self._run.where_now(self._run.assets).resolve(), self.root.resolve()
        is_its_manifest = root == assets and self.manifest.name.lower() == "manifest.csv"
        if is_its_manifest or (self._layout.links and root.is_relative_to(assets)):
            raise RunError(
                f"{self.root} is in the assets folder {assets}, where the next run would mix the selection with the "
                "assets that it was chosen from. Name a folder outside it with --out."
            )

    def _require_side_files(self) -> None:
        for path, asset in self._linked.items():
            if not _has_same_files(replace(asset, path=self.root / path, root=self.root), asset):
                raise RunError(
                    f"{asset.path} names a side file by a path that does not lead to it from {self.root}. Put that "
                    "file beside the asset, and run again."
                )


def _has_same_files(moved: AssetFile, asset: AssetFile) -> bool:
    try:
        return moved.contents_digest == asset.contents_digest
    except SampleError:
        return False
