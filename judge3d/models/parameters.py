"""The optional parameters of a request, and which of them to give up when an endpoint rejects it."""

from typing import Any

from judge3d.models.responses import Complaint

NO_TEMPERATURE = "temperature"
NO_LOGPROBS = "logprobs"
FEWER_LOGPROBS = "top_logprobs>5"
"""These three name what can be dropped, as a signature shows it."""


def parameters(*, weighing: bool, dropped: frozenset[str]) -> dict[str, Any]:
    """Return the parameters to send. `weighing` says whether the tokens' probabilities are wanted."""
    sent: dict[str, Any] = {}
    if NO_TEMPERATURE not in dropped:
        sent["temperature"] = 0
    if weighing and NO_LOGPROBS not in dropped:
        sent |= {"logprobs": True, "top_logprobs": 5 if FEWER_LOGPROBS in dropped else 20}
    return sent


def next_to_drop(complaint: Complaint, sent: dict[str, Any], accepted: set[str]) -> str | None:
    """Return what to leave out of the next attempt, or None if the parameters cannot be at fault.

    Some servers do not say what they reject. The blame then falls on the request for probabilities, unless that is
    among the parameters that the endpoint has `accepted` before.
    """
    if complaint.status not in (200, 400, 403, 422, 500, 501):
        return None
    if "temperature" in sent and complaint.names("temperature"):
        return NO_TEMPERATURE
    is_unexplained = complaint.status in (400, 422) and "logprobs" not in accepted
    if "logprobs" in sent and (complaint.names("logprob") or is_unexplained):
        return FEWER_LOGPROBS if sent["top_logprobs"] > 5 else NO_LOGPROBS
    return None


def as_recorded(dropped: frozenset[str], *, weighing: bool) -> tuple[str, ...]:
    """Return those of the dropped parameters that made a difference to one reply."""
    if not weighing:
        dropped -= {NO_LOGPROBS, FEWER_LOGPROBS}
    elif NO_LOGPROBS in dropped:
        dropped -= {FEWER_LOGPROBS}
    return tuple(sorted(dropped))
