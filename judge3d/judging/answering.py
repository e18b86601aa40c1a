"""What only a judge's replies can tell: which model answered behind an endpoint, and on what terms."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from judge3d.core.errors import RunError
from judge3d.core.records import Evidence
from judge3d.core.signatures import Signature
from judge3d.core.text import in_words

log = logging.getLogger(__name__)


@runtime_checkable
class RemoteJudge(Protocol):
    """A judge under whose name several models may answer."""

    def accepts(self, model: str | None) -> bool:
        """Return whether a reply from this model counts."""


def answering_models(replies: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the models that gave these replies, as the endpoint names them."""
    return sorted({reply["model"] for reply in replies if reply["model"]})


def with_answering_models(signature: Signature, evidence: Iterable[Evidence], most_models: int = 1) -> Signature:
    """Return the signature with the model that answered behind an endpoint, its providers and what it refused.

    Raise RunError if more than `most_models` models answered, since their replies must not be pooled.
    """
    replies = []
    for item in evidence:
        replies += item.get("replies", ())
        replies += [item[step] for step in ("fusion", "grading") if step in item]
    models = answering_models(replies)
    if len(models) > most_models:
        raise RunError(
            f"the replies are from several models ({', '.join(models)}), and are not pooled. "
            "Run the same command again, so that the model that answers now gives them all."
        )
    dropped = _dropped_parameters(replies)
    providers = sorted({reply["provider"] for reply in replies if "provider" in reply})
    if most_models == 1:  # A metric that combines others has been warned of through them.
        _warn_of_mixtures(dropped, providers)
    fields = {"answered": models, "providers": providers, "dropped": dropped}
    return signature + Signature.of({name: "+".join(values) for name, values in fields.items() if values})


def _dropped_parameters(replies: Sequence[Mapping[str, Any]]) -> list[str]:
    dropped = {parameter for reply in replies for parameter in reply["dropped"]}
    if "logprobs" in dropped and any(reply["model"] and reply["probabilities"] for reply in replies):
        dropped = dropped - {"logprobs"} | {"some_logprobs"}
    return sorted(dropped)


def _warn_of_mixtures(dropped: Sequence[str], providers: Sequence[str]) -> None:
    if "some_logprobs" in dropped:
        log.warning(
            "Only some of the judge's replies came with probabilities. In the others, the written option counts as "
            "certain."
        )
    if len(providers) > 1:
        log.warning(
            "The judge's replies came from several providers (%s), which may run the model differently. "
            "To rule that out, allow only one in the router's settings, and use a new --cache.",
            in_words(providers),
        )
