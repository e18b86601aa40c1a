"""Working out which weights a model's name stands for, without loading them."""

import hashlib
import json
from functools import cached_property, partial
from pathlib import Path
from typing import TypedDict

from judge3d.core.digests import SHORT, digest_json
from judge3d.core.errors import ModelUnavailable, RunError, brief, nearest
from judge3d.io.cache import Cache, Key
from judge3d.models.load_failures import comes_from_hub, is_out_of_memory, known_cause

_MODEL_SUFFIXES = {".safetensors", ".bin", ".pt", ".json", ".txt", ".model", ".jinja"}
_SUGGESTED_NAMES = (
    "google/siglip-base-patch16-224",
    "facebook/dinov2-small",
    "openai/clip-vit-base-patch32",
    "Salesforce/blip-image-captioning-large",
    "Salesforce/blip2-flan-t5-xxl",
    "google/flan-t5-base",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
)


class _Identity(TypedDict):
    """The facts that identify a checkpoint. For a folder, `commit` is a digest of its files."""

    commit: str
    model_type: str


class Checkpoint:
    """A model's files: a folder, identified by its contents, or a Hub `ID[@REVISION]`, identified by its commit.

    `role` names the option that chose the model, such as "scorer". `config` is the name of its configuration file.
    `remedy`, if given, replaces the usual advice in the error for a model that cannot be loaded.
    """

    def __init__(
        self, source: str | Path, role: str, cache: Cache, config: str = "config.json", remedy: str = ""
    ) -> None:
        self.role = role
        self._cache = cache
        self._config = config
        self._remedy = remedy
        self.folder = source if isinstance(source, Path) else None
        if self.folder:
            self.name = str(source)
            self._revision = ""
        else:
            self.name, _, self._revision = str(source).partition("@")

    @property
    def label(self) -> str:
        """Return the text that stands for these weights in a signature. It never includes a folder's path."""
        name = "folder" if self.folder else self.name
        return f"{name}@{self._identity['commit'][:SHORT]}"

    @property
    def model_type(self) -> str:
        """Return the `model_type` that the configuration file states, such as "siglip"."""
        return self._identity["model_type"]

    @property
    def location(self) -> dict[str, str | bool]:
        """Return arguments for `from_pretrained` that load exactly what `label` names, and run none of its code."""
        arguments: dict[str, str | bool] = {"pretrained_model_name_or_path": self.name, "trust_remote_code": False}
        if not self.folder:
            arguments["revision"] = self._identity["commit"]
        return arguments

    def file(self, name: str) -> Path:
        """Return the path of one of the model's files, downloading it if necessary."""
        if self.folder:
            return self.folder / name
        return self._download(name, self._identity["commit"])

    def unavailable(self, cause: str) -> ModelUnavailable:
        """Return the error to raise when the model cannot be loaded, with its cause and a remedy."""
        return ModelUnavailable(f"{self._cannot_load}: {cause.rstrip('.')}. {self._advice()}")

    def failure(self, error: Exception) -> RunError:
        """Return the error to raise in place of one that a library raised while it loaded the model."""
        if is_out_of_memory(error):
            return RunError(
                f"{self._cannot_load}: it does not fit in memory ({brief(error)}). Free some memory, or choose another "
                "--device, a smaller model, or --dtype bfloat16."
            )
        if cause := known_cause(error):
            return ModelUnavailable(f"{self._cannot_load}: {cause}")
        if self._remedy or comes_from_hub(error):
            return self.unavailable(brief(error.__cause__ or error))
        return ModelUnavailable(
            f"{self._cannot_load}: {brief(error).rstrip('.')}. Check that the model's files are complete, and that "
            "transformers supports it. --debug shows where loading failed."
        )

    @property
    def _cannot_load(self) -> str:
        return f"cannot load the {self.role} {self.name}"

    def _advice(self) -> str:
        if self._remedy:
            return self._remedy
        if self.folder:
            return "Name the folder that holds the model's config.json and its weights."
        if self.name not in _SUGGESTED_NAMES:
            suggestion = nearest(self.name, _SUGGESTED_NAMES, cutoff=0.9)
            if suggestion:
                return f"Did you mean 'hf:{suggestion}'?"
        return f"Check the name and your access to the Hugging Face Hub, or pass a model folder as --{self.role}."

    @cached_property
    def _identity(self) -> _Identity:
        if self.folder:
            return self._identify_folder(self.folder)
        return self._identify_hub_model()

    def _identify_folder(self, folder: Path) -> _Identity:
        files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_SUFFIXES and path.is_file())
        digest = digest_json({path.name: self._cached_digest(path) for path in files})
        # Only a model in transformers' format must have its configuration file.
        model_type = self._read_model_type(folder / self._config) if self._config == "config.json" else ""
        return {"commit": digest, "model_type": model_type}

    def _identify_hub_model(self) -> _Identity:
        """Identify the copy that is already downloaded, so that a push to the Hub never changes a study midway.

        The result is also kept in the cache, so that a cached run works on a machine that has no copy.
        """
        from huggingface_hub import try_to_load_from_cache

        key = Key.of("models", 1, name=self.name, revision=self._revision)
        cached: _Identity | None = self._cache.get(key)
        revision = self._revision or None
        try:
            local_copy = try_to_load_from_cache(self.name, self._config, revision=revision)
        except ValueError as error:
            raise self.unavailable("it is neither a folder nor an id on the Hub") from error
        if isinstance(local_copy, str):
            config = Path(local_copy)
        elif cached:
            return cached
        else:
            config = self._download(self._config, revision)
        # The Hub's library keeps each file in a folder that is named after the commit.
        identity: _Identity = {"commit": config.parent.name, "model_type": self._read_model_type(config)}
        if identity != cached:
            self._cache.put(key, identity)
        return identity

    def _download(self, name: str, revision: str | None) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name, revision=revision))
        except Exception as error:  # The Hub's library and its HTTP library each have many kinds of error.
            raise self.failure(error) from error

    def _read_model_type(self, config: Path) -> str:
        try:
            return str(json.loads(config.read_bytes()).get("model_type", ""))
        except (OSError, ValueError, AttributeError) as error:
            raise self.unavailable(f"it has no readable {config.name}") from error

    def _cached_digest(self, path: Path) -> str:
        """Return a file's digest, reading the file only if its path, size or times have changed."""
        status = path.stat()
        stamp = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        return self._cache.remember(Key.of("files", 1, file=stamp), partial(_digest_file, path))


def _digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
