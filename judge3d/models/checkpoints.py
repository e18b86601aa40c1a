"""Which weights a name stands for, worked out without loading them."""

import hashlib
import json
from functools import cached_property, partial
from pathlib import Path

from judge3d.core.digests import SHORT, digest_json
from judge3d.core.errors import ModelUnavailable, brief, nearest
from judge3d.io.cache import Cache, Key

_MODEL_FILES = {".safetensors", ".bin", ".pt", ".json", ".txt", ".model", ".jinja"}
_KNOWN = (
    "google/siglip-base-patch16-224",
    "openai/clip-vit-base-patch32",
    "Salesforce/blip-image-captioning-large",
    "Salesforce/blip2-flan-t5-xxl",
    "google/flan-t5-base",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
)


class Checkpoint:
    """A model folder, known by its contents, or a Hub `ID[@REVISION]`, known by its commit."""

    def __init__(
        self, source: str | Path, role: str, cache: Cache, config: str = "config.json", remedy: str = ""
    ) -> None:
        self.role, self._cache, self._config, self._remedy = role, cache, config, remedy
        self.folder = source if isinstance(source, Path) else None
        self.name, _, self._revision = (str(source), "", "") if self.folder else str(source).partition("@")

    @property
    def label(self) -> str:
        return f"{'folder' if self.folder else self.name}@{self._facts['commit'][:SHORT]}"

    @property
    def model_type(self) -> str:
        return self._facts["model_type"]

    @property
    def location(self) -> dict[str, str | bool]:
        """Arguments for `from_pretrained` that load exactly what `label` names, and run none of its code."""
        revision = {} if self.folder else {"revision": self._facts["commit"]}
        return {"pretrained_model_name_or_path": self.name, "trust_remote_code": False, **revision}

    def file(self, name: str) -> Path:
        return self.folder / name if self.folder else self._download(name, self._facts["commit"])

    def unavailable(self, cause: str) -> ModelUnavailable:
        meant = nearest(self.name, _KNOWN, cutoff=0.9) if self.name not in _KNOWN else None
        remedy = self._remedy or (
            f"Did you mean 'hf:{meant}'?"
            if meant
            else f"Check the name and your access to the Hugging Face Hub, or pass a model folder as --{self.role}."
        )
        return ModelUnavailable(f"cannot load the {self.role} {self.name}: {cause.rstrip('.')}. {remedy}")

    @cached_property
    def _facts(self) -> dict[str, str]:
        if self.folder:
            files = sorted(path for path in self.folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file())
            contents = digest_json({path.name: self._digest(path) for path in files})
            needs_config = self._config == "config.json"
            return {
                "commit": contents,
                "model_type": self._model_type(self.folder / self._config) if needs_config else "",
            }
        from huggingface_hub import try_to_load_from_cache

        # The copy on this machine decides, so a push to the Hub never changes a study midway. The note serves
        # a cached run on a machine that has no copy.
        key = Key.of("models", 1, name=self.name, revision=self._revision)
        noted: dict[str, str] | None = self._cache.get(key)
        try:
            local = try_to_load_from_cache(self.name, self._config, revision=self._revision or None)
        except ValueError as error:
            raise self.unavailable("it is neither a folder nor an id on the Hub") from error
        if noted and not isinstance(local, str):
            return noted
        config = Path(local) if isinstance(local, str) else self._download(self._config, self._revision or None)
        facts = {"commit": config.parent.name, "model_type": self._model_type(config)}
        if facts != noted:
            self._cache.put(key, facts)
        return facts

    def _download(self, name: str, revision: str | None) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name, revision=revision))
        except Exception as error:  # the Hub's own errors, and those of its HTTP library
            raise self.unavailable(brief(error.__cause__ or error)) from error

    def _model_type(self, config: Path) -> str:
        try:
            return str(json.loads(config.read_bytes()).get("model_type", ""))
        except (OSError, ValueError, AttributeError) as error:
            raise self.unavailable(f"it has no readable {config.name}") from error

    def _digest(self, path: Path) -> str:
        status = path.stat()
        stamp = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        return self._cache.remember(Key.of("files", 1, file=stamp), partial(_digest_file, path))


def _digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
