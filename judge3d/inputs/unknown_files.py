"""Telling which checkpoints and files of unknown formats may be a generator's 3D output."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from judge3d.assets.contents import may_hold_a_shape
from judge3d.assets.kinds import Kind, is_3d_file, is_compressed, kind_of
from judge3d.core.text import name_key, words
from judge3d.inputs.asset_names import NamedFile, Parts, name_files, name_key_of, parts_of
from judge3d.inputs.layouts import Candidate, candidates_of
from judge3d.inputs.matching import PromptIndex
from judge3d.inputs.pictures import holds_side_pictures

_BY_PRODUCT = re.compile(
    r"(cam|camera|pose|latent|slat|intrinsic|extrinsic|embed|embedding|emb|feat|feature|depth|normal|mask|transform"
    r"|optim|optimizer|scheduler|rng|noise|lora|arg|config|cfg|hparam|opt|log|metric|stat|loss|metadata|index|cache)s?"
)
_SIDE_FOLDER = re.compile(r"code|src|scripts?|tensorboard|wandb|__pycache__|venv|node_modules", re.IGNORECASE)
_RESULT_WORD = re.compile(r"(model|mesh|scene|shape|object|asset|splat|gaussian|cloud|pointcloud)(e?s)?\d*")
_TRIAL = re.compile(r".+@\d[\d-]*")


def unknown_candidates(
    paths: Sequence[Path], known: Sequence[Candidate], root: Path, index: PromptIndex, named_methods: Collection[str]
) -> list[Candidate]:
    """Return a candidate for each file of an unknown kind that has a prompt's name or folder, and may be a result.

    They are matched after the `known` candidates, so that they cannot change how those are read.
    """
    unknown = {path for path in paths if kind_of(path) == Kind.UNKNOWN}
    if known:  # A checkpoint such as `1/20.pt` must not make a sound layout ambiguous.
        unknown = {path for path in unknown if not _starts_with_two_ids(parts_of(path, root), index)}
    if not unknown:
        return []
    folders = {candidate.folder for candidate in known}
    named = set(map(name_key, named_methods))

    def is_a_method(folder: str) -> bool:
        if folder in folders or name_key(folder) in named or not known:
            return True
        return bool(folder) and "" not in folders and not _holds_by_products(folder)

    candidates = candidates_of(sorted({*unknown, *(candidate.path for candidate in known)}), root, index)
    return [
        file
        for file in candidates
        if file.path in unknown
        and is_a_method(file.folder)
        and _may_be_a_result(file.path, file.parts[file.prompt_depth :])
    ]


def unknown_assets(
    paths: Sequence[Path], known: Sequence[NamedFile], root: Path, *, has_methods: bool, are_paired: bool
) -> list[NamedFile]:
    """Return those of a data set's unknown files and archives that may be assets.

    A file counts if it has the name of an asset that is `known`. Without one, it counts only if nothing says which
    names there should be, and its contents may be a shape.

    Args:
        has_methods: Whether the top folders are methods.
        are_paired: Whether several methods are compared name by name.
    """
    first = int(has_methods)
    known_names = {name_key_of("/".join(file.name[first:])) for file in known}
    tops = {file.parts[0] for file in known}
    assets = []
    nameless = []
    for path in paths:
        parts = parts_of(path, root)
        is_new_folder = bool(known) and len(parts) > 1 and parts[0] not in tops
        if len(parts) <= first or (is_new_folder and _holds_by_products(parts[0])):
            continue
        if named := _with_one_of_the_names(path, parts, known_names, first):
            if _may_be_a_result(path, parts[named.depth :]):
                assets.append(named)
        elif not are_paired and not is_compressed(path) and _may_be_an_asset_by_itself(path, parts):
            nameless.append(path)
    if nameless:
        solids = [file.path for file in known if is_3d_file(file.path)]
        assets += name_files([*nameless, *solids], root)[: len(nameless)]
    return assets


def unknown_by_name(paths: Sequence[Path], name_keys: Collection[str], root: Path) -> list[NamedFile]:
    """Return the unknown files that have one of these names, or lie in a folder that has, and may be results."""
    named = (_with_one_of_the_names(path, parts_of(path, root), name_keys, 0) for path in paths)
    return [file for file in named if file and _may_be_a_result(file.path, file.parts[file.depth :])]


def _with_one_of_the_names(path: Path, parts: Parts, name_keys: Collection[str], first: int) -> NamedFile | None:
    """Return a file under the shortest of the names that its path begins with, from the part at `first` on."""
    namings = (NamedFile(path, parts, depth) for depth in range(first, len(parts)))
    return next((file for file in namings if name_key_of("/".join(file.name[first:])) in name_keys), None)


def _starts_with_two_ids(parts: Parts, index: PromptIndex) -> bool:
    return len(parts) > 1 and all(index.by_id(part) and not index.by_text(part) for part in parts[:2])


def _may_be_a_result(path: Path, parts: Parts) -> bool:
    """Return whether a file may be the asset that is named `parts[0]`. Its path from there has these `parts`."""
    name, *below = parts
    if not below:
        return True
    *folders, stem = below
    if _is_a_training_checkpoint(path, parts) or any(map(_is_a_side_folder, folders)):
        return False
    further_words = [word for word in _words_of(stem) if word not in _words_of(name)]
    if any(map(_BY_PRODUCT.fullmatch, further_words)):
        return False
    return not further_words or any(map(_RESULT_WORD.fullmatch, further_words)) or may_hold_a_shape(path)


def _may_be_an_asset_by_itself(path: Path, parts: Parts) -> bool:
    if _is_a_training_checkpoint(path, parts) or any(map(_is_a_side_folder, parts[1:-1])):
        return False
    return not _ends_like_a_by_product(parts[-1]) and not _is_a_gltf_buffer(path) and may_hold_a_shape(path)


def _is_a_gltf_buffer(path: Path) -> bool:
    return path.suffix.lower() == ".bin" and any(path.parent.glob("*.[gG][lL][tT][fF]"))


def _is_a_training_checkpoint(path: Path, parts: Parts) -> bool:
    """Return whether threestudio wrote a file while it trained. By T3Bench's rule, only its export is a result."""
    if path.parent.name.endswith("-export"):
        return False
    signs = ("ckpts" in parts, path.suffix.lower() == ".ckpt", any(map(_TRIAL.fullmatch, parts[:-1])))
    return sum(signs) >= 2


def _holds_by_products(top_folder: str) -> bool:
    return _is_a_side_folder(top_folder) or holds_side_pictures(top_folder)


def _is_a_side_folder(name: str) -> bool:
    return bool(_SIDE_FOLDER.fullmatch(name)) or _ends_like_a_by_product(name)


def _ends_like_a_by_product(name: str) -> bool:
    name_words = [word for word in _words_of(name) if not word.isdecimal()]
    return bool(name_words and _BY_PRODUCT.fullmatch(name_words[-1]))


def _words_of(name: str) -> list[str]:
    return words(name.replace("_", " "))
