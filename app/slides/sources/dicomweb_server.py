"""Requests to one DICOMweb server, and plain words for each way in which they fail.

Every request goes to the address that the operator gave: redirects are not followed, and an address
in the server's answers is never used as it stands. No error holds a credential.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from dicomweb_client import DICOMwebClient
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from urllib3.exceptions import ReadTimeoutError
from urllib3.util import Retry

from ..errors import SlideError, SlideNotFoundError, UnavailableError, UnreadableTileError
from .dicomweb_json import Attributes, Series

TOKEN_VARIABLE = "FORESLIDE_DICOMWEB_TOKEN"
PAGE_SIZE = 200
CONNECT_TIMEOUT_S, READ_TIMEOUT_S = 5.0, 20.0
MAX_RETRY_WAIT_S = 2.0
CONNECTIONS = 32

_LISTED_FIELDS = ["StudyInstanceUID", "AccessionNumber", "StudyID", "SeriesDescription"]
_AS_STORED = (("application/octet-stream", "*"),)
_PLAIN_PATH = re.compile(r"(?:/(?!\.\.?(?:/|$))[\w.-]+)+", re.ASCII)


class _BriefRetry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), MAX_RETRY_WAIT_S)


class Server:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise SlideError("a DICOMweb address is dicomweb+https://HOST/PATH, with no query")
        self.host = parts.hostname
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise SlideError(f"{TOKEN_VARIABLE} must be the token alone, in ASCII with no spaces")
        self._password = None
        if parts.username:
            self._password = HTTPBasicAuth(unquote(parts.username), unquote(parts.password or ""))
        session = requests.Session()
        session.auth, session.max_redirects = self._authorize, 0
        retry = _BriefRetry(
            2, read=False, status_forcelist=(429, 503), backoff_factor=0.2, raise_on_status=False
        )
        session.mount(
            f"{parts.scheme}://", HTTPAdapter(pool_maxsize=CONNECTIONS, max_retries=retry)
        )
        timeout = CONNECT_TIMEOUT_S, READ_TIMEOUT_S
        self._client = DICOMwebClient(self.url, session, permissive_uid=True, timeout=timeout)
        self._client.set_http_retry_params(retry=False)

    def slides(self, only: Series | None = None) -> Iterator[Attributes]:
        """List the series of slide microscopy, by QIDO-RS."""
        wanted = {"Modality": "SM"}
        if only:
            wanted |= {"StudyInstanceUID": only.study, "SeriesInstanceUID": only.uid}
        missing = UnavailableError(f"{self.host} has no DICOMweb service at that path (HTTP 404)")

        def page(offset: int) -> list[Any]:
            with self._explained(missing):
                found: list[Any] = self._client.search_for_series(
                    limit=PAGE_SIZE, offset=offset, fields=_LISTED_FIELDS, search_filters=wanted
                )
            return found

        return _every_page(page, "SeriesInstanceUID")

    def instances(self, series: Series) -> list[Attributes]:
        def page(offset: int) -> list[Any]:
            with self._explained():
                found: list[Any] = self._client.search_for_instances(
                    *series, limit=PAGE_SIZE, offset=offset
                )
            return found

        return list(_every_page(page, "SOPInstanceUID"))

    def metadata(self, series: Series) -> list[Attributes]:
        with self._explained():
            return list(map(Attributes, self._client.retrieve_series_metadata(*series)))

    def frames(self, series: Series, instance: str, numbers: list[int]) -> list[bytes]:
        """Fetch frames, counted from 1, in one WADO-RS request and as they are stored."""
        with self._explained(UnreadableTileError("the DICOMweb server does not have this tile")):
            frames = self._client.retrieve_instance_frames(*series, instance, numbers, _AS_STORED)
        if len(frames) != len(numbers):
            raise UnavailableError(f"{self.host} sent {len(frames)} frames for {len(numbers)}")
        return list(map(bytes, frames))

    def bulk_data(self, series: Series, instance: str, link: str) -> bytes | None:
        """Fetch a long attribute of an instance. None if its link leads anywhere else."""
        # A server behind a proxy often gives links under a name of its own.
        own_path = f"/studies/{series.study}/series/{series.uid}/instances/{instance}/"
        rest = link.partition(own_path)[2]
        path = own_path + rest if rest else link.removeprefix(self.url)
        if path == link or not _PLAIN_PATH.fullmatch(path):
            return None
        try:
            with self._explained(UnreadableTileError()):
                media_types = ("application/octet-stream",)
                return b"".join(self._client.retrieve_bulkdata(self.url + path, media_types))
        except UnreadableTileError:
            return None

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.pop("Host", None)  # The client library leaves the port out of it.
        if self._password:
            self._password(request)
        elif self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    @contextmanager
    def _explained(self, if_missing: SlideError | None = None) -> Iterator[None]:
        """Replace the library's errors, whose text can hold a request's headers or address."""
        try:
            yield
        except requests.HTTPError as error:
            raise self._refusal(getattr(error.response, "status_code", 0), if_missing) from None
        except (OSError, ValueError, LookupError) as error:
            raise UnavailableError(f"the DICOMweb server {self.host} {_fault(error)}") from None

    def _refusal(self, status: int, if_missing: SlideError | None) -> SlideError:
        server = f"the DICOMweb server {self.host}"
        if status in (404, 410):
            return if_missing or SlideNotFoundError(f"{server} no longer has this slide")
        if status in (401, 403):
            has_credential = self._token or self._password
            cause = "refused the credential" if has_credential else f"needs {TOKEN_VARIABLE} set"
            return UnavailableError(f"{server} {cause} (HTTP {status})")
        if status in (400, 406) and isinstance(if_missing, UnreadableTileError):
            return UnreadableTileError(f"{server} will not send this tile (HTTP {status})")
        cause = "is too busy" if status in (429, 503) else "failed"
        return UnavailableError(f"{server} {cause} (HTTP {status})")


def _fault(error: Exception) -> str:
    if isinstance(error, requests.TooManyRedirects):
        return "redirects to another address, which is never followed: give that one instead"
    if isinstance(error, requests.exceptions.SSLError):
        return "has no TLS certificate that is trusted; REQUESTS_CA_BUNDLE can name its issuer"
    if isinstance(error, requests.Timeout) or any(
        isinstance(a, ReadTimeoutError) for a in error.args
    ):
        return "did not answer in time"
    if isinstance(error, ValueError | LookupError):
        return "gave an answer that is not DICOMweb; check the address's path"
    return "cannot be reached"


def _every_page(page: Callable[[int], list[Any]], key: str) -> Iterator[Attributes]:
    """Ask until a page brings nothing new: a server may shorten pages, or ignore the offset."""
    seen: set[str] = set()
    offset = 0
    while True:
        results = page(offset)
        new = {
            item.text(key): item for item in map(Attributes, results) if item.text(key) not in seen
        }
        if not new:
            return
        yield from new.values()
        seen.update(new)
        offset += len(results)
