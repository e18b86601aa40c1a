"""Choosing the files in a data set's folder that are assets, and sharing them out among its methods."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from judge3d.assets.formats import ARRAY_SUFFIXES, is_picture
from judge3d.assets.kinds import Kind, is_3d_file, kind_of
from judge3d.assets.views import pictures_in
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.records import Prompt
from judge3d.core.shared_names import hold_the_same_assets
from judge3d.core.text import name_key, one_line
from judge3d.inputs.asset_names import NamedFile, name_files, name_key_of
from judge3d.inputs.layouts import Candidate, folder_name
from judge3d.inputs.pictures import holds_side_pictures
from judge3d.inputs.unknown_files import unknown_assets
from judge3d.inputs.usd_parts import usd_parts_among
from judge3d.inputs.videos import data_set_videos
from judge3d.inputs.walking import asset_files, real_paths_within, top_folder

_SIDE_ARRAY = re.compile(
    r"(.*[\W_])?(cams?|cameras|camera[\W_]\w+|poses?|latents?|(in|ex)trinsics?|embed(ding)?s?|feat(ure)?s?|depths?"
    r"|normals?|masks?|transforms?)[\W_\d]*",
    re.IGNORECASE,
)
_PASS = r"(normal|depth|mask|alpha|opacity|albedo|roughness|metallic)s?"
_OTHER_PASS = re.compile(rf"(?:(.*?)[ ._-]+)?{_PASS}[ ._\d-]*", re.IGNORECASE)
_VIEW_NAME = re.compile(
    r"([\W_\d]|view|rgba?|colou?r|frame|render|cam|azim|elev|front|back|left|right|top|bottom|side|r(?=_))*",
    re.IGNORECASE,
)
_SHARD = re.compile(r"\d+-\d+|\d{1,3}|[0-9a-f]{2}|(shard|part|chunk|batch)[_-]?\d+", re.IGNORECASE)


def files_by_method(
    root: Path, apart: Sequence[Path], named_methods: Collection[str]
) -> tuple[dict[str, list[Candidate]], list[Path]]:
    """Return each method's files, each with its asset's name as its prompt's id, and the files that are not assets.

    Args:
        apart: Folders within `root` that hold no assets, such as the cache.
        named_methods: The methods that the user named. Such a folder of pictures is a method whatever it is called.
    """
    paths = _listed(root, apart)
    solids = [path for path in paths if is_3d_file(path)]
    usd_parts = usd_parts_among(solids, root)
    assets = [path for path in solids if path not in usd_parts and not _is_side_array(path)]
    named = name_files(assets, root)

    # No picture or video counts in a folder that has 3D files, nor beside one that lies directly in the assets folder.
    occupied = {top_folder(path, root) for path in assets} | ({""} if assets else set())
    pictures = _picture_assets([path for path in paths if top_folder(path, root) not in occupied], root, bool(assets))
    named_pictures = name_files(pictures, root)
    if not assets:
        named = named_pictures
    has_methods = _top_folders_are_methods(named)
    if assets and has_methods:
        named += _rival_pictures(named_pictures, named, named_methods)
    unknown = [path for path in paths if kind_of(path) in (Kind.ARCHIVE, Kind.UNKNOWN)]
    names = list(_names_by_top_folder(named).values())
    are_paired = has_methods and len(names) > 1 and hold_the_same_assets(names)
    unread = unknown_assets(unknown, named, root, has_methods=has_methods, are_paired=are_paired)
    has_methods = has_methods if named else _top_folders_are_methods(unread)
    named += unread
    if has_methods:
        _warn_of_deeper_methods(named, root)
    archives = [path for path in unknown if kind_of(path) == Kind.ARCHIVE]
    return _as_candidates(named, root, has_methods), sorted({*solids, *archives} - {file.path for file in named})


def _listed(root: Path, apart: Sequence[Path]) -> list[Path]:
    """Return what could be an asset, outside the folders that are `apart` and those that judge3d itself wrote."""
    paths = list(asset_files(root, with_pictures=True, with_doubtful=True))
    folders = {folder for path in paths for folder in path.relative_to(root).parents}
    outputs = [root / folder for folder in folders if any((root / folder).glob(".judge3d-*.json"))]
    if root in outputs:
        outputs.append(root / "attachments")
    # These go by their place, since a selection's links lead to the very assets that are to be scored.
    below_root = set(outputs) - {root}
    paths = [path for path in paths if below_root.isdisjoint((path, *path.parents))]
    excluded = real_paths_within(apart, paths, root)
    return [path for path in paths if not excluded or os.path.realpath(path) not in excluded]


def _is_side_array(path: Path) -> bool:
    """Return whether a file is an array that is named like cameras or latents."""
    return path.suffix.lower() in ARRAY_SUFFIXES and bool(_SIDE_ARRAY.fullmatch(path.stem))


def _picture_assets(paths: Sequence[Path], root: Path, beside_3d_files: bool) -> list[Path]:
    """Return the folders whose pictures are named like views of one asset, the videos, and the other pictures."""
    views = {path for path in paths if path.is_dir() and path != root and _holds_views(path)}
    at_the_top = sorted(folder for folder in views if folder.parent == root)
    only_numbered = [top for top in at_the_top if all(Path(name).stem.isdecimal() for name in pictures_in(top))]
    # `0.png` and `1.png` are a method's assets if its rivals have 3D files, or if no other folder holds views.
    if beside_3d_files or len(views) == 1:
        views -= set(only_numbered)
    else:
        warn_of(
            "Each of these folders is read as views of one asset. If each picture is an asset, list them in a manifest",
            [folder.name for folder in only_numbered],
            shown=3,
        )
    singles = [path for path in paths if is_picture(path) and views.isdisjoint(path.parents)]
    stems = {path.with_suffix("") for path in singles}
    singles = [path for path in singles if not _is_another_pass(path, stems)]
    videos = data_set_videos([path for path in paths if views.isdisjoint(path.parents)], singles, root)
    with_videos = {top_folder(path, root) for path in videos}
    assets = [*views, *videos, *(path for path in singles if top_folder(path, root) not in with_videos)]
    # threestudio writes previews to `save` while it trains.
    return sorted(path for path in assets if "save" not in path.relative_to(root).parts)


def _holds_views(folder: Path) -> bool:
    stems = [Path(name).stem.removeprefix(folder.name) for name in pictures_in(folder)]
    return all(_VIEW_NAME.fullmatch(stem) for stem in stems)


def _is_another_pass(picture: Path, stems: Collection[Path]) -> bool:
    """Return whether a picture is named like `depth/cat.png`, `depth_0.png`, or `cat_depth.png` beside `cat.png`."""
    if re.fullmatch(_PASS, picture.parent.name, re.IGNORECASE):
        return True
    named = _OTHER_PASS.fullmatch(picture.stem)
    return bool(named and (not named[1] or picture.parent / named[1] in stems))


def _names_by_top_folder(files: Sequence[NamedFile]) -> dict[str, set[str]]:
    """Return the keys of the assets' names within each top folder. Assets that are directly in the root have none."""
    names = defaultdict(set)
    for file in files:
        top, *below = file.name
        if below:
            names[top].add(name_key_of("/".join(below)))
    return names


def _top_folders_are_methods(files: Sequence[NamedFile]) -> bool:
    """Return whether the folders in the assets folder are methods, and not the assets or the shards of one data set."""
    names = _names_by_top_folder(files)
    loose = {file.name for file in files if len(file.name) == 1}
    if len(loose) >= len(names):
        return False
    if len(names) == 1 or hold_the_same_assets(list(names.values())):
        return True
    single_assets = sum(len(in_folder) == 1 for in_folder in names.values())
    return 2 * single_assets <= len(names) and not all(map(_SHARD.fullmatch, names))


def _warn_of_deeper_methods(files: Sequence[NamedFile], root: Path) -> None:
    """Warn if the only method's own folders look like methods, as they do when --assets is one level too high."""
    tops = {file.name[0] for file in files}
    names = defaultdict(set)
    for _, folder, *below in (file.name for file in files if len(file.name) > 2):
        names[folder].add(name_key_of("/".join(below)))
    if len(tops) == 1 and len(names) > 1 and hold_the_same_assets(list(names.values())):
        warn_of(f"These are scored as one data set. To compare them, give --assets {root / tops.pop()}", names)


def _rival_pictures(
    pictures: Sequence[NamedFile], solids: Sequence[NamedFile], named_methods: Collection[str]
) -> list[NamedFile]:
    """Return the pictures of those top folders that are methods beside the methods of 3D files."""
    solid_names = set().union(*_names_by_top_folder(solids).values())
    named = set(map(name_key, named_methods))
    methods = set()
    for top, names in _names_by_top_folder(pictures).items():
        if name_key(top) in named or (not holds_side_pictures(top) and hold_the_same_assets([solid_names, names])):
            methods.add(top)
    return [file for file in pictures if len(file.name) > 1 and file.name[0] in methods]


def _as_candidates(files: Sequence[NamedFile], root: Path, has_methods: bool) -> dict[str, list[Candidate]]:
    methods: dict[str, list[Candidate]] = defaultdict(list)
    for file in files:
        if has_methods and len(file.name) > 1:
            method, *name = file.name
            start = [one_line(part) for part in file.parts].index(method) + 1
        else:
            method, name, start = folder_name("", root), list(file.name), 0
        prompt = Prompt("", id="/".join(name))
        folder = "/".join(file.parts[:start])
        candidate = Candidate(file.path, folder, prompt, file.parts[start:], file.depth - start, exact=True)
        if methods[method] and bool(methods[method][0].folder) != bool(folder):
            raise RunError(f"{root} and {root / method} would both be the method {method!r}. Rename one of them.")
        methods[method].append(candidate)
    return dict(methods)
