"""Asks yt-dlp where a YouTube video's streams are. It runs in a parser process, and downloads nothing."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import Limits
from ingest_service.read.links.addresses import confine_this_process

HOST = re.compile(r"(?:(?:www|m|music)\.)?(?:youtube(?:-nocookie)?\.com|youtu\.be)")
ID_IN_PATH = re.compile(r"/(?:(?:embed|live|shorts|v)/)?(?!videoseries)([\w-]{11})/?", re.ASCII)
WHOLE = "[protocol!*=dash]"
SOUND = f"ba{WHOLE}/w{WHOLE}"
SOUND_AND_FILM = f"(bv[vcodec^=avc][height<=720]{WHOLE}/bv[height<=720]{WHOLE})+ba{WHOLE}/b{WHOLE}"
# The first that matches decides. Anything else may pass, and is worth another try.
REFUSALS = [
    (
        "try again later|not a bot",
        Reason.YOUTUBE_DOWNLOAD_FAILED,
        "is withheld by YouTube for now. Try again later.",
    ),
    ("confirm your age|age.restricted", Reason.YOUTUBE_UNAVAILABLE, "is age-restricted. Upload the file."),
    (
        "private video|video is private|members.only|join this channel",
        Reason.YOUTUBE_PRIVATE,
        "is private. Make it unlisted, or upload the file.",
    ),
    (
        "live event will begin|premieres? (in|will)",
        Reason.YOUTUBE_LIVE,
        "has not been streamed yet. Send it afterwards.",
    ),
    (
        "video (is )?unavailable|video is not available|has been removed|terminated|in your country",
        Reason.YOUTUBE_UNAVAILABLE,
        "is removed, or blocked in this region. Upload the file.",
    ),
]


@dataclass(frozen=True)
class Stream:
    url: str
    size: int  # 0 if unknown
    headers: Mapping[str, str]


def video_id(link: httpx.URL) -> str | None:
    """None for another site. Only the id is passed on, so no playlist can come with it."""
    if not HOST.fullmatch(link.host):
        return None
    found = ID_IN_PATH.fullmatch(f"/{link.params['v']}" if "v" in link.params else link.path)
    if not found:
        raise IngestError(Reason.YOUTUBE_UNAVAILABLE, "This YouTube link names no single video. Link to one.")
    return found[1]


def streams(video: str, limits: Limits, with_film: bool, allowed_hosts: Collection[str]) -> Iterator[Stream]:
    try:
        import yt_dlp
    except ImportError:
        raise IngestError(
            Reason.YOUTUBE_DOWNLOAD_FAILED, "needs yt-dlp. Install lecture-ingest[youtube]."
        ) from None
    confine_this_process(allowed_hosts)
    with yt_dlp.YoutubeDL(options(with_film)) as client:
        try:
            info = client.extract_info(f"https://www.youtube.com/watch?v={video}", download=False)
        except yt_dlp.utils.YoutubeDLError as error:
            raise refusal(str(error)) from None
    yield from chosen(info, limits)


def options(with_film: bool) -> dict[str, Any]:
    silent = logging.Logger("yt-dlp", logging.CRITICAL)  # its messages hold signed links
    return {
        "format": SOUND_AND_FILM if with_film else SOUND,
        "allowed_extractors": ["youtube"],
        "noplaylist": True,
        "proxy": "",
        "cachedir": False,
        "check_formats": False,
        "logger": silent,
    }


def chosen(info: Mapping[str, Any], limits: Limits) -> Iterator[Stream]:
    """The sound comes first."""
    if info.get("live_status") in ("is_live", "is_upcoming"):
        raise IngestError(Reason.YOUTUBE_LIVE, "is a stream that has not ended. Send it afterwards.")
    if info.get("live_status") == "post_live":
        raise IngestError(Reason.YOUTUBE_DOWNLOAD_FAILED, "is still being processed. Try again later.")
    try:
        limits.check_length(info.get("duration") or 0)
    except IngestError as error:
        raise IngestError(Reason.YOUTUBE_TOO_LONG, error.message) from None
    for found in reversed(info.get("requested_formats") or [info]):
        yield Stream(found["url"], found.get("filesize") or 0, dict(found.get("http_headers", {})))


def refusal(message: str) -> IngestError:
    for pattern, reason, advice in REFUSALS:
        if re.search(pattern, message, re.IGNORECASE):
            return IngestError(reason, advice)
    cause = re.sub(r"https?://\S+", "a link", message.partition("\n")[0])[:200]
    return IngestError(
        Reason.YOUTUBE_DOWNLOAD_FAILED, f"could not be fetched ({cause}). Update yt-dlp, or try again."
    )
