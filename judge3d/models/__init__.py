"""Scorers, captioners and judges by name. torch, transformers and openai are imported only when one is used."""

from pathlib import Path

from judge3d.core.contracts import Captioner, Embedder, ImageScorer, Judge
from judge3d.core.errors import RunError, nearest, unknown
from judge3d.core.settings import Settings
from judge3d.io.cache import Cache
from judge3d.models import imagereward
from judge3d.models.blip import BlipCaptioner
from judge3d.models.checkpoints import Checkpoint
from judge3d.models.clip import ClipScorer
from judge3d.models.hardware import Hardware
from judge3d.models.local_judge import LocalJudge
from judge3d.models.openai_judge import OpenAIJudge

_SCORERS = {"imagereward": f"hf:{imagereward.REPOSITORY}", "siglip": "hf:google/siglip-base-patch16-224"}


def make_scorer(name: str, hardware: Hardware, cache: Cache) -> ImageScorer:
    source = _source(_SCORERS.get(name.lower(), name), "scorer", [*_SCORERS, "hf:ID"])
    if imagereward.holds_imagereward(source):
        return imagereward.ImageRewardScorer(source, hardware, cache)
    return ClipScorer(Checkpoint(source, "scorer", cache), hardware)


def make_embedder(name: str, hardware: Hardware, cache: Cache) -> Embedder:
    source = _source(_SCORERS["siglip"] if name.lower() == "siglip" else name, "embedder", ["siglip", "hf:ID"])
    return ClipScorer(Checkpoint(source, "embedder", cache), hardware)


def make_captioner(name: str, hardware: Hardware, cache: Cache) -> Captioner:
    return BlipCaptioner(Checkpoint(_source(name, "captioner", ["hf:ID"]), "captioner", cache), hardware)


def make_judge(name: str, settings: Settings, hardware: Hardware, cache: Cache, sees: bool = False) -> Judge:
    """A judge that `sees` proves that it takes pictures."""
    if is_api(name):
        return OpenAIJudge(name.partition(":")[2], settings, sees)
    source = _source(name, "judge", ["hf:ID", "openai:MODEL"])
    if settings.base_url and not is_api(settings.judge) and not is_api(settings.seeing_judge):
        raise RunError("--base-url needs --judge openai:MODEL, with the name that the endpoint gives its model.")
    return LocalJudge(Checkpoint(source, "judge", cache), hardware, sees)


def is_siglip(name: str) -> bool:
    return name.lower() in ("siglip", _SCORERS["siglip"])


def is_api(judge: str) -> bool:
    return judge.lower().startswith("openai:")


def _source(name: str, role: str, forms: list[str]) -> str | Path:
    """A folder, or an id on the Hugging Face Hub."""
    on_hub = name.lower().startswith("hf:")
    bare = name[3:] if on_hub else name
    if bare and Path(bare).expanduser().is_dir():
        return Path(bare).expanduser()
    if on_hub and bare:
        return bare
    prefix, colon, rest = name.partition(":")
    meant = nearest(prefix, [form.partition(":")[0] for form in forms if ":" in form], 0.5) if colon else None
    if meant and rest:
        raise RunError(f"unknown {role} {name!r}. Did you mean '{meant}:{rest}'?")
    raise RunError(f"{unknown(role, name, forms)} A model folder works too.")
