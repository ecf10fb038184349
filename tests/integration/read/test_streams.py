"""HLS and YouTube links. Every server here is the test's own, on loopback; YouTube is never asked."""

import socket

import httpx
import pytest
import yt_dlp
from cryptography.hazmat.primitives import ciphers, padding

from ingest_service.domain.errors import IngestError
from ingest_service.read.file import Limits
from ingest_service.read.links import addresses, fetch, youtube
from tests.support.api import UNIT, Job
from tests.support.film import Studio, film
from tests.support.media import noise, pdf, recording
from tests.support.processes import until


@pytest.fixture
async def trusting(start):
    return await start(allowed_hosts=["127.0.0.1"], max_hours=1)


def playlist(*entries, end="#EXT-X-ENDLIST"):
    lines = (entry if entry.startswith("#") else f"#EXTINF:4,\n{entry}" for entry in entries)
    return "\n".join(["#EXTM3U", "#EXT-X-TARGETDURATION:4", *lines, end])


def encrypted(content, key, sequence):
    padder, mode = padding.PKCS7(128).padder(), ciphers.modes.CBC(sequence.to_bytes(16))
    cipher = ciphers.Cipher(ciphers.algorithms.AES128(key), mode).encryptor()
    return cipher.update(padder.update(content) + padder.finalize()) + cipher.finalize()


async def test_plain_ranged_and_encrypted_segments_give_the_recording_itself(trusting, site):
    whole, key = recording(noise(12), "mpegts", "aac"), bytes(range(16))
    third = len(whole) // 3
    site.put("/v/whole.ts", whole)
    site.put("/v/key", key)
    site.put("/v/last.ts", encrypted(whole[2 * third :], key, 9))
    site.failures["/v/last.ts"] = 1
    entries = [f"#EXT-X-BYTERANGE:{third}@0", "whole.ts", f"#EXT-X-BYTERANGE:{third}", "whole.ts"]
    entries += ['#EXT-X-KEY:METHOD=AES-128,URI="key"', "last.ts"]
    site.put("/v/list", playlist("#EXT-X-MEDIA-SEQUENCE:7", *entries))
    site.pages["/lecture"] = (302, {"Location": "/v/list"}, b"")
    await trusting.publish(whole)

    assert (await trusting.publish(site.link("/lecture"))).unchanged


async def test_separate_sound_and_film_are_aligned_and_no_more_is_fetched_than_needed(
    trusting, site, tmp_path
):
    deck = pdf("a")
    film(str(tmp_path / "film"), Studio(deck, "plain", size=(640, 360)), [(3, 6)], container="mpegts")
    site.put("/film.ts", (tmp_path / "film").read_bytes())
    sound = recording(noise(6), "mp4", "aac", movflags="frag_keyframe+empty_moov")
    site.put("/init.mp4", sound[: sound.index(b"moof") - 4])
    site.put("/sound.m4s", sound[sound.index(b"moof") - 4 :])
    site.put("/film", playlist("film.ts"))
    site.put("/sound", playlist('#EXT-X-MAP:URI="init.mp4"', "sound.m4s"))
    variants = [(100, "426x240", "film"), (900, "1280x720", "film"), (4000, "1920x1080", "large")]
    master = ["#EXTM3U", '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="de",DEFAULT=YES,URI="sound"']
    master += [
        f'#EXT-X-STREAM-INF:BANDWIDTH={rate},RESOLUTION={size},AUDIO="a"\n{uri}'
        for rate, size, uri in variants
    ]
    link = site.put("/master", "\n".join(master))

    await trusting.publish(link)
    assert "/film" not in site.asked
    await trusting.publish(deck, link)
    assert [segment.page_number for segment in (await trusting.unit()).transcript] == [3]
    await trusting.delete()
    await trusting.ended((await trusting.service.restorer.restore(UNIT)).id)  # from both stored parts
    assert not (restored := await trusting.unit()).aligned_by_meaning
    assert [segment.page_number for segment in restored.transcript] == [3]


async def test_fault_18_no_entry_of_a_playlist_reaches_a_file_or_a_private_host(trusting, site, tmp_path):
    (tmp_path / "own.ts").write_bytes(segment := recording(noise(2), "mpegts", "aac"))
    site.put("/a.ts", segment)
    site.put("/private.ts", segment)
    for target in ((tmp_path / "own.ts").as_uri(), site.link("/private.ts", "localhost")["url"]):
        site.pages["/moved.ts"] = (302, {"Location": target}, b"")
        for content in (
            playlist("a.ts", target),
            playlist("a.ts", "moved.ts"),
            playlist(f'#EXT-X-MAP:URI="{target}"', "a.ts"),
            playlist(f'#EXT-X-KEY:METHOD=AES-128,URI="{target}"', "a.ts"),
            f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{target}",
        ):
            assert (await trusting.ingest(site.put("/list", content))).error.reason == "SOURCE_FORBIDDEN"
        assert (await trusting.ingest(playlist(target).encode())).error.reason == "SOURCE_UNSUPPORTED"
    assert "/private.ts" not in site.asked


async def test_a_stream_that_cannot_be_had_whole_says_why(trusting, site):
    site.put("/a.ts", recording(noise(2), "mpegts", "aac"))
    for content, cause in (
        (playlist("a.ts", end=""), "still live"),
        (playlist("a.ts", "gone.ts"), "HTTP 404"),
        (playlist(), "is empty"),
        (playlist("#EXTINF:soon,\na.ts"), "not valid"),
        (playlist("#EXTINF:4000,\na.ts"), "limit of 1 hours"),
        (playlist('#EXT-X-KEY:METHOD=SAMPLE-AES,URI="key"', "a.ts"), "copy-protected"),
    ):
        assert cause in (await trusting.ingest(site.put("/list", content))).error.message


async def test_supersession_aborts_the_download_of_a_segment(trusting, site):
    site.pages["/endless"] = (200, {"Content-Length": 9999}, b"G")
    old = await trusting.start(site.put("/list", playlist("endless")))
    await until(lambda: "/endless" in site.asked)
    await trusting.publish(pdf("new"))

    assert (await old.finished()).state == Job.SUPERSEDED
    await until(site.hung_up.is_set)


@pytest.mark.parametrize(
    "link",
    [
        "https://www.youtube.com/watch?v=-abcdefghij&list=PL123&index=4",
        "https://youtu.be/-abcdefghij?si=x",
        "https://m.youtube.com/live/-abcdefghij",
        "https://www.youtube-nocookie.com/embed/-abcdefghij?list=PL123",
    ],
)
def test_fault_18_a_youtube_link_means_one_video(link):
    assert youtube.video_id(httpx.URL(link)) == "-abcdefghij"


def test_a_youtube_playlist_is_refused_and_a_look_alike_is_not_youtube():
    assert youtube.video_id(httpx.URL("https://youtube.com.example/watch?v=abcdefghijk")) is None
    for link in ("https://www.youtube.com/playlist?list=PL123", "https://youtube.com/embed/videoseries"):
        with pytest.raises(IngestError, match="no single video"):
            youtube.video_id(httpx.URL(link))


def selected(site, with_film, **facts):
    """What the real yt-dlp picks from these formats. It asks nobody for that."""
    formats = [
        {"format_id": "sound", "vcodec": "none", "acodec": "mp4a.40.2", "ext": "m4a"},
        {"format_id": "720", "vcodec": "avc1.4d", "acodec": "none", "height": 720, "ext": "mp4"},
        {"format_id": "1080", "vcodec": "avc1.64", "acodec": "none", "height": 1080, "ext": "mp4"},
    ]
    formats = [found | site.link(f"/{found['format_id']}") for found in formats]
    info = {"id": "x", "title": "x", "extractor": "youtube", "extractor_key": "Youtube", "formats": formats}
    with yt_dlp.YoutubeDL(youtube.options(with_film)) as client:
        chosen = youtube.chosen(client.process_ie_result(info | facts, download=False), Limits(max_hours=6))
    return [stream.url.rpartition("/")[2] for stream in chosen]


def test_fault_19_a_finished_stream_is_accepted(site):
    assert selected(site, False, live_status="was_live") == ["sound"]
    assert selected(site, True, live_status="not_live") == ["sound", "720"]
    for facts, reason in (
        ({"live_status": "is_live"}, "YOUTUBE_LIVE"),
        ({"live_status": "is_upcoming"}, "YOUTUBE_LIVE"),
        ({"live_status": "post_live"}, "YOUTUBE_DOWNLOAD_FAILED"),
        ({"duration": 7 * 3600}, "YOUTUBE_TOO_LONG"),
    ):
        with pytest.raises(IngestError) as raised:
            selected(site, False, **facts)
        assert raised.value.reason == reason


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("Private video. Sign in if you've been granted access", "YOUTUBE_PRIVATE"),
        ("Sign in to confirm your age. This video may be inappropriate", "YOUTUBE_UNAVAILABLE"),
        ("Video unavailable. This video has been removed by the uploader", "YOUTUBE_UNAVAILABLE"),
        ("This live event will begin in 3 hours.", "YOUTUBE_LIVE"),
        ("Video unavailable. This content isn't available, try again later.", "YOUTUBE_DOWNLOAD_FAILED"),
        ("HTTP Error 503: Service Unavailable at https://host/?signature=secret", "YOUTUBE_DOWNLOAD_FAILED"),
    ],
)
def test_fault_20_each_youtube_refusal_has_its_class_and_an_unknown_one_is_retried(message, reason):
    error = youtube.refusal(f"ERROR: [youtube] abcdefghijk: {message}")

    assert error.reason == reason
    assert "secret" not in error.message


async def test_youtube_s_streams_come_in_pieces_through_the_same_checks(trusting, site, monkeypatch):
    sound = recording(noise(3))
    streams = [youtube.Stream(site.put("/sound", sound)["url"], len(sound), {})]

    async def in_place_of_yt_dlp(*_):
        yield streams[-1]

    monkeypatch.setattr(fetch, "in_process", in_place_of_yt_dlp)
    monkeypatch.setattr(fetch, "YOUTUBE_PIECE_BYTES", 40_000)
    link = {"url": "https://youtu.be/abcdefghijk"}
    await trusting.publish(sound)

    assert (await trusting.publish(link)).unchanged
    assert len(site.asked) == 3
    for url, reason in (
        (site.link("/gone"), "YOUTUBE_DOWNLOAD_FAILED"),
        (site.link("/sound", "localhost"), "SOURCE_FORBIDDEN"),
    ):
        streams.append(youtube.Stream(url["url"], 0, {}))
        assert (await trusting.ingest(link)).error.reason == reason


def test_yt_dlp_s_own_connections_are_confined_too(site, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", socket.getaddrinfo)  # restored afterwards
    addresses.confine_this_process([])
    with yt_dlp.YoutubeDL(youtube.options(False)) as client, pytest.raises(yt_dlp.utils.YoutubeDLError):
        client.urlopen(site.put("/page", "hello")["url"])

    assert site.asked == []
