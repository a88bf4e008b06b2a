"""The one HTTP client: it keeps to each service's limits, backs off, and gives up quickly."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar
from xml.etree.ElementTree import ParseError

import httpx
from filelock import FileLock, Timeout

from chelate.errors import Unverifiable

T = TypeVar("T")

ATTEMPTS = 3
LONGEST_WAIT = 30.0
LONGEST_BAN = 3600.0
MAX_REPLY_BYTES = 50_000_000
_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    ParseError,
)


class Unavailable(Unverifiable):
    """A service gave no usable answer. That says nothing about what was asked for."""

    rule = "lookup-unavailable"


class Refused(Unavailable):
    """A service that is up turned down this one request."""


class _Busy(Exception):
    """Worth another attempt, after a pause."""


@dataclass(frozen=True)
class Service:
    name: str
    variable: str
    default_url: str
    interval: float
    """Seconds between two requests, unless its replies state a limit."""
    takes_mailto: bool = False

    @property
    def url(self) -> str:
        return (os.environ.get(self.variable) or self.default_url).rstrip("/")


class Client:
    def __init__(self, store: Path, progress: Callable[[str], None], *, offline: bool) -> None:
        self._store = store
        self._progress = progress
        self._offline = offline
        self.outages: dict[Service, str] = {}
        """The services that were given up on, which are not asked again, and why."""

    @cached_property
    def _timeout(self) -> float:
        setting = os.environ.get("CHELATE_LOOKUP_TIMEOUT") or "15"
        if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", setting):
            raise Unavailable(f"CHELATE_LOOKUP_TIMEOUT is `{setting}`, not a number of seconds")
        return float(setting)

    @cached_property
    def _http(self) -> httpx.Client:
        # Made on first use, since loading the certificates takes longer than an offline audit.
        return httpx.Client(timeout=self._timeout, headers={"User-Agent": "chelate"})

    def close(self) -> None:
        if "_http" in vars(self):
            self._http.close()

    def get(
        self, service: Service, path: str, params: Mapping[str, str], read: Callable[[bytes], T]
    ) -> T:
        """What `read` makes of the reply. Raises `Unavailable` if there is none to read."""
        if self._offline:
            raise Unavailable("look-ups are forbidden by CHELATE_OFFLINE")
        if service not in self.outages:
            if service.takes_mailto and (address := os.environ.get("CHELATE_MAILTO")):
                params = {**params, "mailto": address}
            try:
                return self._patiently(service, path, params, read)
            except _Busy as busy:
                problem = str(busy)
            except httpx.TimeoutException:
                problem = f"did not answer within {self._timeout:g} s"
            except (httpx.HTTPError, httpx.InvalidURL):
                problem = "could not be reached"
            self.outages[service] = f"{service.name} {problem}"
        raise Unavailable(self.outages[service], hint="Try again later.")

    def _patiently(
        self, service: Service, path: str, params: Mapping[str, str], read: Callable[[bytes], T]
    ) -> T:
        with _Turn(self._store, service, self._progress) as turn:
            for attempt in range(ATTEMPTS):
                turn.wait()
                headers, pause = httpx.Headers(), 0.0
                try:
                    status, headers, body = self._fetch(service.url + path, params)
                    return _content(service, status, body, read)
                except (httpx.RemoteProtocolError, httpx.ReadError):
                    busy, pause = _Busy("dropped the connection"), 2.0**attempt
                except _Busy as error:
                    busy, pause = error, _retry_after(headers, default=2.0**attempt)
                finally:
                    turn.rest(max(pause, _interval(headers, default=service.interval)))
            raise busy

    def _fetch(self, url: str, params: Mapping[str, str]) -> tuple[int, httpx.Headers, bytes]:
        # httpx times each read, so a reply that trickles in needs a deadline of its own.
        deadline = time.monotonic() + 2 * self._timeout
        body = bytearray()
        with self._http.stream("GET", url, params=params) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if time.monotonic() > deadline or len(body) > MAX_REPLY_BYTES:
                    raise httpx.ReadTimeout("the reply does not end")
        return reply.status_code, reply.headers, bytes(body)


def _content(service: Service, status: int, body: bytes, read: Callable[[bytes], T]) -> T:
    if status in (301, 400, 404, 414):
        raise Refused(f"{service.name} turned the request down with status {status}")
    if status != 200:
        raise _Busy(f"answered with status {status}")
    try:
        return read(body)
    except _MALFORMED:
        # A hotel's or a proxy's sign-in page comes with status 200.
        raise _Busy("sent a reply that could not be read") from None


def _interval(headers: httpx.Headers, default: float) -> float:
    with suppress(KeyError, ValueError, ZeroDivisionError):
        seconds = int(headers["x-rate-limit-interval"].removesuffix("s"))
        return seconds / int(headers["x-rate-limit-limit"])
    return default


def _retry_after(headers: httpx.Headers, default: float) -> float:
    value = headers.get("retry-after", "")
    if value.isdecimal():
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return mktime_tz(date) - time.time()
    return default


class _Turn:
    """The sole right to talk to a service, among all processes that share the store."""

    def __init__(self, store: Path, service: Service, progress: Callable[[str], None]) -> None:
        name = hashlib.sha256(f"{service.name} {service.url}".encode()).hexdigest()[:16]
        # The file's modification time is when the next request may go.
        self._clock = store / f"{name}.next"
        self._lock = FileLock(store / f"{name}.lock")
        self._waiting = partial(progress, f"asking {service.name}")

    def __enter__(self) -> "_Turn":
        while not self._lock.is_locked:
            self._waiting()
            with suppress(Timeout):
                self._lock.acquire(timeout=5)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def wait(self) -> None:
        self._waiting()
        seconds = self._clock.stat().st_mtime - time.time() if self._clock.exists() else 0
        if seconds > LONGEST_BAN:  # The system's clock was set back.
            return
        if seconds > LONGEST_WAIT:
            raise _Busy("asked for a long pause")
        time.sleep(max(seconds, 0))

    def rest(self, seconds: float) -> None:
        until = time.time() + min(seconds, LONGEST_BAN)
        self._clock.touch()
        os.utime(self._clock, (until, until))
