"""Opening what the first release stored, which has signatures only as text, and no description of its columns.

This is the one place where the text of a signature is split back into its fields.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from judge3d.core.signatures import Field, Signature
from judge3d.metrics.selection import built_in_class
from judge3d.results.records import MetricRecord


def metrics_from_signatures(signatures: Mapping[str, str]) -> list[MetricRecord]:
    """Return the records of a run's metrics, from the text of each column's signature. Raise ValueError if it is odd.

    That release had no plug-ins, so every column is one of judge3d's own.
    """
    names_by_signature = defaultdict(list)
    for column_name, text in signatures.items():
        names_by_signature[text].append(column_name)
    records = []
    for text, names in names_by_signature.items():
        signature = _signature_from_text(text)
        declared = built_in_class(signature.metric)
        columns = []
        for name in names:
            column = declared.column_named(name)
            if column is None:
                raise ValueError(f"nothing says whether higher is better in the column {name!r}")
            columns.append(column)
        records.append(MetricRecord(signature.metric, signature, tuple(columns), declared.sentence, declared.section))
    return records


def tournament_signature(ratings: Mapping[str, Any]) -> Signature | None:
    """Return the signature in a ratings.json. Ratings that `rank` fitted to a file of votes have none."""
    if "signature_fields" in ratings:
        return Signature.from_json(ratings["signature_fields"])
    return _signature_from_text(ratings["signature"]) if "signature" in ratings else None


def _signature_from_text(text: str) -> Signature:
    fields: list[Field] = []
    for field in text.split("|"):
        name, _, value = field.partition(":")
        if re.match(r"\w+=", value):
            items = [item.partition("=") for item in re.split(r",(?=\w+=)", value)]
            fields.append((name, {key: item for key, _, item in items}))
        else:
            fields.append((name, value))
    return Signature(tuple(fields))
