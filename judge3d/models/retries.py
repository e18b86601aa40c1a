"""When a failed request is sent again, and how long it waits first."""

import logging
import math
import random
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import monotonic, time

from judge3d.core.errors import Unscorable
from judge3d.io.parallel import pause

log = logging.getLogger(__name__)

_FIRST_WAIT_S = 0.5
_FIRST_WAIT_AT_RATE_LIMIT_S = 5
"""With the default of four retries, the waits add up to over a minute, which outlasts a limit by the minute."""
_LONGEST_OWN_WAIT_S = 120
_SHORTEST_SHOWN_WAIT_S = 5


class Pace:
    """What the threads that use one endpoint share: how many requests have succeeded, and when the next may go."""

    def __init__(self, url: str) -> None:
        self.successes = 0
        self._url = url
        self._held_until = 0.0
        self._cause_of_hold = ""
        self._shown_until = 0.0
        self._lock = threading.Lock()

    def hold_all(self, seconds: float, cause: str) -> None:
        """Have every thread wait this long before its next request."""
        with self._lock:
            self._held_until = max(self._held_until, monotonic() + seconds)
            self._cause_of_hold = cause

    def wait(self, seconds: float = 0) -> None:
        """Wait this long, and then for as long as all threads are held. Raise Unscorable if the run ends meanwhile."""
        end = monotonic() + seconds
        while (remaining := max(end, self._held_until) - monotonic()) > 0:
            if self._held_until > end and remaining >= _SHORTEST_SHOWN_WAIT_S:
                self.show(remaining, self._cause_of_hold)
            if not pause(remaining):
                raise Unscorable("the run was stopped")

    def show(self, seconds: float, cause: str) -> None:
        """Tell the user of a wait, unless another thread has told of one that ends at about the same time."""
        with self._lock:
            end = monotonic() + seconds
            if end < self._shown_until + _SHORTEST_SHOWN_WAIT_S:
                return
            self._shown_until = end
        log.warning("Waiting %d s before asking %s again (%s).", math.ceil(seconds), self._url, cause)


class Retries:
    """The retries of one question."""

    def __init__(self, limit: int, pace: Pace) -> None:
        self._limit = limit
        self._pace = pace
        self._failures = 0
        self._rate_limits = 0
        self._successes_seen = pace.successes
        self._attempt_began = monotonic()

    def wait_after_failure(self, cause: str, asked_s: float | None = None) -> bool:
        """Wait until the next attempt is due, or return False if none is left. The server asked for `asked_s`."""
        self._failures += 1
        if self._failures > self._limit:
            return False
        self._wait(_backoff(_FIRST_WAIT_S, self._failures) if asked_s is None else asked_s, cause)
        return True

    def wait_after_rate_limit(self, cause: str, asked_s: float | None) -> bool:
        """Do the same after a rate limit. While other questions get through, this one is only waiting for its turn."""
        if self._pace.successes > self._successes_seen:
            self._successes_seen = self._pace.successes
            self._rate_limits = 0
        self._rate_limits += 1
        if self._rate_limits > self._limit:
            return False
        seconds = _backoff(_FIRST_WAIT_AT_RATE_LIMIT_S, self._rate_limits)
        if asked_s is not None:
            # If the wait that the server asked for has already proved too short, it is only a lower bound.
            seconds = asked_s if self._rate_limits == 1 else max(asked_s, seconds)
        self._wait(seconds, cause)
        return True

    def _wait(self, seconds: float, cause: str) -> None:
        attempt_took = monotonic() - self._attempt_began
        if seconds + attempt_took >= _SHORTEST_SHOWN_WAIT_S:
            self._pace.show(seconds, cause)
        self._pace.wait(seconds)
        self._attempt_began = monotonic()


def retry_after_seconds(headers: Mapping[str, str]) -> float | None:
    """Return how long a server asks its client to wait, as a number or until a date, or None if it does not say."""
    for name, seconds_per_unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            seconds = float(headers.get(name, "")) * seconds_per_unit
            if 0 <= seconds < math.inf:
                return seconds
    until = _timestamp(headers.get("retry-after", ""))
    if until is None:
        return None
    # The date is by the server's clock, which may differ from this machine's.
    return max(0, until - (_timestamp(headers.get("date", "")) or time()))


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _backoff(first_s: float, attempt: int) -> float:
    return min(first_s * 2.0 ** (attempt - 1) * random.uniform(1, 1.25), _LONGEST_OWN_WAIT_S)
