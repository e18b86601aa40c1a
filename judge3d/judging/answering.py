"""Adding to a signature what only a judge's replies can tell."""

from collections.abc import Iterable

from judge3d.core.errors import RunError
from judge3d.core.records import Evidence
from judge3d.core.signatures import Signature


def with_answering_models(signature: Signature, evidence: Iterable[Evidence], most_models: int = 1) -> Signature:
    """Return the signature with the model that answered behind an endpoint, and the parameters that it refused.

    Raise RunError if more than `most_models` models answered, since their replies must not be pooled.
    """
    replies = []
    for item in evidence:
        replies += item.get("replies", ())
        replies += [item[step] for step in ("fusion", "grading") if step in item]
    models = sorted({reply["model"] for reply in replies if reply["model"]})
    dropped = sorted({parameter for reply in replies for parameter in reply["dropped"]})
    if len(models) > most_models:
        raise RunError(
            f"the cached replies are from several models ({', '.join(models)}), and are not pooled. "
            "Run `judge3d cache prune --all --stage NAME` for fusions, grades, looks and games, to ask again."
        )
    if models:
        signature += Signature.of({"answered": "+".join(models)})
    if dropped:
        signature += Signature.of({"dropped": "+".join(dropped)})
    return signature
