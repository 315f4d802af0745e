"""What each platform wants in a request. A caption URL is a secret, so nothing here ever shows one."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import httpx
import langcodes

from abreast.errors import InputError

_PLAIN_TEXT = {"Content-Type": "text/plain"}
_YEAR_2020 = 1_577_836_800


class Line(NamedTuple):
    text: str
    language: str
    ends_sentence: bool
    at: float
    """The Unix time of its first word."""


class Platform:
    name: str
    advice: dict[int, str]
    """What its refusals mean."""

    def __init__(self, url: httpx.URL) -> None:
        self._url = url

    def prepare(self, http: httpx.Client) -> None:
        """Called once for each line, before the first attempt."""

    def request(self, line: Line) -> httpx.Request:
        raise NotImplementedError

    def note_answer(self, answer: httpx.Response) -> None:
        pass

    def may_retry(self, outcome: httpx.Response | httpx.HTTPError) -> bool:
        """A platform with sequence numbers drops a line that comes twice, so anything can be tried again."""
        return True

    def _post(self, body: str, **query: object) -> httpx.Request:
        """The URL is signed, so its own query stays as it was written."""
        own = [each for each in self._url.query.split(b"&") if each.split(b"=")[0].decode() not in query]
        added = [f"{name}={value}".encode() for name, value in query.items()]
        url = self._url.copy_with(query=b"&".join(own + added))
        return httpx.Request("POST", url, content=body.encode(), headers=_PLAIN_TEXT)


class Zoom(Platform):
    name = "Zoom"
    advice = {400: "the meeting has not started", 403: "the URL is incomplete or has expired"}  # noqa: RUF012
    _number, _is_in_step = 0, False

    def prepare(self, http: httpx.Client) -> None:
        """Zoom knows the last number that it took, from this program or from any other."""
        if not self._is_in_step:
            with suppress(httpx.HTTPError, ValueError):
                answer = http.get(self._url.copy_with(path=f"{self._url.path}/seq")).raise_for_status()
                self._number = int(answer.text)
        self._number, self._is_in_step = self._number + 1, False

    def request(self, line: Line) -> httpx.Request:
        tag = langcodes.Language.get(line.language).maximize()
        language = {} if "lang" in self._url.params else {"lang": f"{tag.language}-{tag.territory}"}
        return self._post(line.text + ("\n" if line.ends_sentence else " "), seq=self._number, **language)

    def note_answer(self, answer: httpx.Response) -> None:
        self._is_in_step = answer.is_success


class Teams(Platform):
    name = "Teams"
    advice = {  # noqa: RUF012
        401: "the URL is wrong or has expired, so make a new one",
        404: "the meeting has not started, or its captions are off",
    }

    def request(self, line: Line) -> httpx.Request:
        return self._post(line.text)

    def may_retry(self, outcome: httpx.Response | httpx.HTTPError) -> bool:
        """It has no sequence numbers, so a line that may have arrived would be shown twice."""
        if isinstance(outcome, httpx.Response):
            return outcome.status_code in (429, 500, 502, 503)
        return isinstance(outcome, httpx.ConnectError | httpx.ConnectTimeout)


class YouTube(Platform):
    name = "YouTube"
    advice = {400: "the stream is not live, or takes no captions by POST", 403: "the URL is wrong"}  # noqa: RUF012

    def __init__(self, url: httpx.URL) -> None:
        super().__init__(url)
        self._number = int(time.time()) - _YEAR_2020
        """It cannot be asked for the last one, and by the clock a restart repeats none."""
        self._clock_error = timedelta()

    def prepare(self, http: httpx.Client) -> None:
        self._number += 1

    def request(self, line: Line) -> httpx.Request:
        at = (datetime.fromtimestamp(line.at, UTC) - self._clock_error).replace(tzinfo=None)
        text = line.text.replace("<", "<\u2060")  # It would take <br> for a line break.
        ending = "<br>" if line.ends_sentence else " "
        return self._post(f"{at.isoformat(timespec='milliseconds')}\n{text}{ending}\n", seq=self._number)

    def note_answer(self, answer: httpx.Response) -> None:
        """It answers with its own time, and captions are placed by that."""
        with suppress(ValueError):
            theirs = datetime.fromisoformat(answer.text.strip()[:23]).replace(tzinfo=UTC)
            self._clock_error = datetime.now(UTC) - theirs


def platform_for(address: str) -> Platform:
    """By the path and the query, so that a proxy on another host works too."""
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address.strip())
        page = url.path.rpartition("/")[2] if url.scheme in ("http", "https") and url.host else None
        if page == "cartcaption" and "token" in url.params:
            return Teams(url)
        if page == "closedcaption" and ("cid" in url.params or url.params.get("key") == "yt_qc"):
            return YouTube(url)
        if page == "closedcaption" and "signature" in url.params:
            return Zoom(url)
    problem = (
        "--push takes a whole caption URL of Zoom, Teams or YouTube: put it in quotes, since it has & in it"
    )
    raise InputError("invalid_option", problem)
