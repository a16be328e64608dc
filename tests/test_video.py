import io
import json
from functools import cache

import av
import cv2
import grpc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import irisdex
from eyes import blink, encoded, jpeg, pixels, save
from irisdex.core.capture import ImageFile
from irisdex.ingest.remote import IngestService
from irisdex.ingest.video import frames
from irisdex.rendering.video import encode
from irisdex.rpc.calling import channel
from irisdex.rpc.server import Server
from irisdex.rpc.trust import Trust
from irisdex.rpc.v1.ingest_pb2 import ExtractRequest, WatchRequest
from irisdex.rpc.v1.ingest_pb2_grpc import IngestServiceStub, add_IngestServiceServicer_to_server
from irisdex.wiring.stages import named_ingest
from servers import bearer, over_rest


def approach(eye):
    """At five frames a second: shut, blurred and squinting, then clear from 1.2 to 1.6 seconds, and shut again."""
    shut, blurred, squint = pixels(eye, openness=0), pixels(eye, blur=5), pixels(eye, openness=0.35)
    return [shut, shut, blurred, blurred, squint, squint, pixels(eye), pixels(eye), pixels(eye), squint, shut]


@cache
def video(eye):
    return encode(approach(eye), 5)


@pytest.mark.parametrize(
    ("container", "codec"), [("mp4", "libx264"), ("mov", "mpeg4"), ("webm", "libvpx"), ("avi", "mpeg4")]
)
def test_the_best_frame_of_a_video_is_chosen(container, codec):
    clip = encode(approach(0), 5, container, codec)
    assert 1.15 < irisdex.quality(clip).eyes[0].seconds < 1.65
    assert irisdex.compare(clip, jpeg(0, 1)).decision == "match"


@pytest.mark.parametrize("format", ["GIF", "TIFF", "PNG", "WEBP"])
def test_a_burst_in_one_image_file_is_a_video(format):
    first, *rest = (Image.fromarray(frame) for frame in approach(0)[1:8:2])
    assert irisdex.compare(encoded(first, format, save_all=True, append_images=rest), jpeg(0, 1)).decision == "match"


@pytest.mark.parametrize(("turns", "matrix"), [(1, (0, 1, -1, 0)), (2, (-1, 0, 0, -1)), (3, (0, -1, 1, 0))])
def test_a_phone_s_video_is_turned_upright(turns, matrix):
    clip = encode([np.ascontiguousarray(np.rot90(pixels(0), turns))] * 2, 5)
    place = clip.index(b"tkhd") + 44
    a, b, c, d = ((value << 16).to_bytes(4, signed=True) for value in matrix)
    result = irisdex.compare(clip[:place] + a + b + bytes(4) + c + d + clip[place + 20 :], jpeg(0, 1))
    assert (result.decision, result.mirrored) == ("match", False)


def test_a_video_works_through_every_interface(gallery):
    assert gallery.enroll("ada", left=video(0)).added in (1, 2)
    assert gallery.identify(video(0)).subject == gallery.verify("ada", jpeg(0, 1)).subject == "ada"
    assert gallery.identify(video(1)).decision == "no_match"
    assert gallery.identify(encode([pixels(0, openness=0)] * 4, 5)).reasons == ("no_iris",)


def test_a_video_of_two_people_enrols_one(gallery):
    gallery.enroll("ada", encode([pixels(0)] * 3 + [pixels(1)] * 3, 2))
    assert sorted(gallery.identify(jpeg(eye, 1)).decision for eye in (0, 1)) == ["match", "no_match"]


def test_a_folder_of_videos_is_a_batch(command, tmp_path):
    save(tmp_path / "people/ada/clip.MP4", video(0))
    save(tmp_path / "probe.jpg", jpeg(0, 1))
    command("enroll", "--from", "people")
    assert command("identify", "probe.jpg", "--json").rows[0]["subject"] == "ada"


def sound():
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        frame.sample_rate, stream = 8000, container.add_stream("aac", 8000)
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def without_length(clip):
    """A Matroska file as a live recorder leaves it."""
    return clip.replace(b"\x44\x89\x88", b"\xec\x40\x08", 1)


GREY = np.full((16, 16), 99, np.uint8)
BAD = {
    "truncated": (lambda: video(0)[:20_000], "damaged or truncated"),
    "too long": (lambda: encode([GREY] * 70, 1), "limit of 60 seconds"),
    "too long, and silent about it": (lambda: without_length(encode([GREY] * 70, 1, "matroska")), "60 seconds"),
    "too many frames": (lambda: encode([GREY] * 7600, 1000), "7,500 frames"),
    "too large": (lambda: encode([np.zeros((3200, 3200), np.uint8)], 1), "9 megapixels"),
    "sound": (sound, "no video"),
    "playlist": (lambda: b"ffconcat version 1.0\nfile clip.mp4\n", "not an image"),
    "long burst": (
        lambda: encoded(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(GREY)] * 501),
        "500 frames",
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_video_is_refused_with_its_cause(name):
    with pytest.raises(irisdex.InvalidImage, match=BAD[name][1]):
        irisdex.extract(BAD[name][0]())


@cache
def tiny(container):
    return encode([cv2.resize(pixels(0, shot), (32, 32)) for shot in range(3)], 5, container, "mpeg4")


@given(
    st.sampled_from(["mp4", "matroska", "avi"]), st.lists(st.tuples(st.integers(12), st.integers(0, 255)), max_size=9)
)
def test_damage_gives_frames_or_the_one_error(container, changes):
    data = bytearray(tiny(container))
    for place, value in changes:
        data[12 + place % (len(data) - 12)] = value
    try:
        moments = [moment for moment, _ in frames(ImageFile("x", bytes(data)), tracking=False)]
    except irisdex.InvalidImage:
        return
    assert moments == sorted(moments)


def test_a_live_stream_stops_at_the_first_good_frame():
    heard, stream = [], iter(approach(0))
    chosen = irisdex.best_frame(stream, advise=heard.append)
    assert irisdex.extract(chosen) == irisdex.extract(pixels(0))
    assert (len(heard), len(list(stream))) == (7, 4)
    assert all(quality.advice for quality in heard[:-1])
    assert irisdex.compare(irisdex.best_frame([blink()]), jpeg(0)).decision == "retake"


def test_the_commands_watch_a_camera(command, tmp_path):
    save(tmp_path / "camera.mp4", video(0))
    assert "eye open" in command("enroll", "ada", "--camera", "camera.mp4").stderr
    for arguments in (["identify"], ["verify", "ada"]):
        assert command(*arguments, "--camera", "camera.mp4", "--json").rows[0]["subject"] == "ada"
    assert "gives no picture" in command("quality", "--camera", "missing.mp4", status=1).stderr


def test_a_grpc_stream_ends_at_the_first_good_frame():
    trust = Trust("s" * 32)
    server = Server("127.0.0.1:0", trust, lambda: None)
    add_IngestServiceServicer_to_server(IngestService(lambda _: named_ingest("default")[1]), server.grpc)
    requests = [WatchRequest(frame=ExtractRequest(data=encoded(frame))) for frame in approach(0)]
    with server:
        stub = IngestServiceStub(channel(f"127.0.0.1:{server.port}", trust))
        for _ in range(6):
            answers = list(stub.Watch(iter(requests), timeout=60))
            assert [answer.done for answer in answers] == [False] * 6 + [True]
        assert (answers[-1].best, answers[0].reasons) == (6, ["no_iris"])
        for stream, timeout in ((requests, None), ([WatchRequest(frame=ExtractRequest(data=b"junk"))], 60)):
            with pytest.raises(grpc.RpcError) as raised:
                list(stub.Watch(iter(stream), timeout=timeout))
            assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def streamed(site, path, images, **options):
    """The answer to each frame, and the last message."""
    url, answers = f"{site.location.replace('http', 'ws', 1)}/v1/galleries/{path}", []
    with connect(url, proxy=None, **(options or {"additional_headers": bearer(site.key)})) as socket:
        for image in [*images, "end"]:
            socket.send(encoded(image) if isinstance(image, np.ndarray) else image)
            if "quality" not in (answer := json.loads(socket.recv(60))):
                return answers, answer
            answers.append(answer["quality"])
            if answer["done"]:
                return answers, json.loads(socket.recv(60))
    raise AssertionError("no result")


@over_rest
def test_a_websocket_enrols_and_recognises(site, gallery, http, key_with):
    answers, last = streamed(site, f"{gallery.name}/subjects?id=a%2Fb&eye=left", approach(0))
    assert (len(answers), answers[0]["reasons"], last["result"]["decision"]) == (7, ["no_iris"], "enrolled")
    assert gallery.subject("a/b").samples == {"left": 1}
    key = key_with("identify", "verify")["Authorization"].split()[1]
    for path in ("identify", "subjects/a%2Fb/verify"):
        result = streamed(site, f"{gallery.name}/{path}", [jpeg(0, 1)], subprotocols=["bearer", key])[1]["result"]
        assert (result["subject"], result["score"], result["candidates"]) == ("a/b", None, [])
    assert streamed(site, f"{gallery.name}/identify", [blink()])[1]["result"]["decision"] == "retake"
    rows = http.get("/v1/audit", params={"gallery": gallery.name}).json()["items"]
    assert [row["outcome"] for row in rows if row["action"] in ("enroll", "identify", "verify")] == [
        *("enrolled", "match", "match", "retake")
    ]


@over_rest
def test_a_websocket_is_guarded_like_any_request(site, gallery, key_with):
    gallery.enroll("ada", jpeg(0))
    narrow, at = key_with("identify"), gallery.name
    for path, headers, status in [
        (f"{at}/identify", {"Accept": "*/*"}, 401),
        (f"{at}/identify", bearer("wrong"), 401),
        (f"{at}/subjects?id=eve", narrow, 403),
        (f"{at}/subjects/ada/verify", narrow, 403),
        ("default/identify", narrow, 403),
        (f"{at}/identify?fpir=x", narrow, 422),
        ("missing/identify", bearer(site.key), 404),
    ]:
        with pytest.raises(InvalidStatus) as refused:
            streamed(site, path, [jpeg(0)], additional_headers=headers)
        assert json.loads(refused.value.response.body)["status"] == refused.value.response.status_code == status
    for path, images, code in [
        ("identify?fpir=0.5", [jpeg(0)], "forbidden"),
        ("identify", [b"junk"], "invalid_image"),
        ("identify", [irisdex.extract(jpeg(0)).to_bytes()], "invalid_image"),
        ("identify", [], "invalid_argument"),
    ]:
        assert streamed(site, f"{at}/{path}", images, additional_headers=narrow)[1]["error"]["code"] == code
