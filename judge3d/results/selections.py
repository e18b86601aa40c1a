"""How signatures record that a method's assets were chosen from among others, which inflates its scores.

A metric's signature has the field `selected`, with the rule of each such method. The measurement itself is the same,
so selected methods may stand beside others in one table.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from judge3d.core.records import Sample
from judge3d.core.signatures import Signature
from judge3d.core.text import in_words
from judge3d.results.records import MetricRecord

_FIELD = "selected"


def selections_among(samples: Iterable[Sample]) -> dict[str, str]:
    """Return the rule by which each selected method's samples were chosen."""
    rules: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        if sample.selection:
            rules[sample.method].add(sample.selection)
    return {method: in_words(sorted(of_method), "or") for method, of_method in sorted(rules.items())}


def selections_of(metrics: Iterable[MetricRecord]) -> dict[str, str]:
    """Return the rule of each selected method in a run's signatures."""
    return {method: rule for metric in metrics for method, rule in metric.signature.part(_FIELD).items()}


def with_selections(signature: Signature, selections: Mapping[str, str]) -> Signature:
    """Return the signature with these methods' rules in place of any that it had."""
    unselected = Signature(tuple(field for field in signature.fields if field[0] != _FIELD))
    return unselected + Signature.of({_FIELD: selections}) if selections else unselected


def signature_for(method: str, signature: Signature) -> Signature:
    """Return the signature of one method's figures, which says nothing of how the others were selected."""
    rule = signature.part(_FIELD).get(method)
    return with_selections(signature, {method: rule} if rule else {})


def rule_without_counts(rule: str) -> str:
    """Return a rule without its notes such as "(12 of 40)", which say how it turned out."""
    return re.sub(r" \([\d,]+ of [\d,]+[^()]*\)", "", rule)
