"""HTTP requests that are bounded in time and in size, and that go to one host only."""

import asyncio
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from judge3d.core.errors import RunError, Unscorable, brief

if TYPE_CHECKING:
    import httpx2

MAX_RESPONSE_BYTES = 32 * 2**20
"""This leaves room for the probabilities of about 20,000 tokens. It applies after decompression."""
_MAX_REDIRECTS = 20


class NoResponse(Exception):
    """A request got no whole response, and may get one if it is sent again."""


@dataclass(frozen=True)
class Response:
    """An HTTP response. Its headers' names are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class Transport:
    """A pool of connections, which threads may share.

    A time-out on a socket applies to each read, so it never ends a response that trickles in. Requests therefore run
    as tasks in a thread of their own, where they can be cancelled at any point.
    """

    def __init__(self, headers: Mapping[str, str], timeout: float) -> None:
        import httpx2

        self._timeout = timeout
        no_limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        try:
            self._client = httpx2.AsyncClient(headers=headers, timeout=None, limits=no_limits)
        except (ImportError, ValueError, httpx2.InvalidURL) as error:
            # The library's message may quote the proxy's address with its password.
            raise RunError(
                f"cannot use the proxy that HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names ({type(error).__name__}). "
                "Check those and NO_PROXY. A SOCKS proxy needs `pip install socksio`."
            ) from None
        except OSError as error:
            raise RunError(
                f"cannot read the certificates that SSL_CERT_FILE or SSL_CERT_DIR names ({brief(error)})."
            ) from None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=_run, args=(self._loop,), name="judge3d-requests", daemon=True)
        self._thread.start()
        self._stop = weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

    @property
    def is_running(self) -> bool:
        """Whether requests can be sent. A process that was forked has not inherited the thread."""
        return self._thread.is_alive()

    def send(self, url: str, body: bytes | None = None) -> Response:
        """POST the body, or GET if there is none. Raise NoResponse, or Unscorable if the response is too large."""
        return asyncio.run_coroutine_threadsafe(self._send_in_time(url, body), self._loop).result()

    def close(self) -> None:
        """Cancel the requests that are under way, and close the connections."""
        asyncio.run_coroutine_threadsafe(self._close_connections(), self._loop).result()
        self._stop()
        self._thread.join()

    async def _close_connections(self) -> None:
        requests = asyncio.all_tasks() - {asyncio.current_task()}
        for request in requests:
            request.cancel()
        await asyncio.gather(*requests, return_exceptions=True)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()

    async def _send_in_time(self, url: str, body: bytes | None) -> Response:
        import httpx2

        try:
            async with asyncio.timeout(self._timeout):
                return await self._send(self._client.build_request("POST" if body else "GET", url, content=body))
        except TimeoutError:
            raise NoResponse(f"no whole reply came within {self._timeout:g} s, the limit set by --timeout") from None
        except httpx2.DecodingError as error:
            raise NoResponse(f"the response could not be decompressed: {brief(error)}") from None
        except (httpx2.RequestError, httpx2.InvalidURL, OSError) as error:
            raise NoResponse(f"the connection failed: {_root_cause(error)}") from None

    async def _send(self, request: "httpx2.Request") -> Response:
        for _ in range(_MAX_REDIRECTS):
            response = await self._client.send(request, stream=True)
            try:
                redirected = response.next_request
                if redirected is None or not may_follow(request.url, redirected.url):
                    return Response(response.status_code, dict(response.headers), await _read(response))
                request = redirected
            finally:
                await response.aclose()
        raise NoResponse(f"the request was redirected {_MAX_REDIRECTS} times")


def checked_url(url: str) -> str:
    """Return the URL without a final slash. Raise RunError if it is malformed, or could hold a secret."""
    try:
        address = urlsplit(url.strip())
        valid = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise RunError("--base-url must look like http://localhost:8000/v1.")
    if "@" in address.netloc or address.query or address.fragment:
        raise RunError(
            "--base-url is recorded in the results, so it must not contain a password or query. "
            "Put the key in JUDGE3D_API_KEY instead."
        )
    return address.geturl().rstrip("/")


def may_follow(source: "httpx2.URL", target: "httpx2.URL") -> bool:
    """Return whether a redirect stays on the same server. It may move from http to https on their usual ports."""
    if (source.host, source.port) != (target.host, target.port):
        return False
    return source.scheme == target.scheme or (target.scheme == "https" and target.port is None)


def _run(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


async def _read(response: "httpx2.Response") -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise Unscorable(f"the endpoint's response is larger than {MAX_RESPONSE_BYTES // 2**20} MB")
    return bytes(body)


def _root_cause(error: BaseException) -> str:
    """Describe the first of a chain of errors, since the last may say only that all attempts to connect failed."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier.exceptions[0] if isinstance(earlier, BaseExceptionGroup) else earlier
    if isinstance(error, ConnectionRefusedError):
        return "nothing is listening at that address"
    return brief(error).rstrip(".")
