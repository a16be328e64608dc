"""Ingest as a gRPC service, and its client."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict

import grpc

from irisdex.core.capture import Capture, ImageFile, Purpose
from irisdex.core.errors import InvalidArgument, Unavailable
from irisdex.core.quality import Measures
from irisdex.core.reasons import Reason
from irisdex.core.recipe import RecipeKey
from irisdex.core.sides import Side
from irisdex.core.stages import Ingest
from irisdex.ingest.live import Screening
from irisdex.ingest.sources import read_image
from irisdex.rpc.calling import Replicas
from irisdex.rpc.packing import pack_recipe, pack_template, unpack_recipe, unpack_template
from irisdex.rpc.v1 import ingest_pb2 as wire
from irisdex.rpc.v1.ingest_pb2_grpc import IngestServiceServicer, IngestServiceStub

_MOST_STREAMS = 4
"""Each holds one of the server's threads, of which there are eight or more."""


class IngestService(IngestServiceServicer):
    def __init__(self, stage_for: Callable[[RecipeKey], Ingest]) -> None:
        self._stage_for = stage_for
        self._streams = threading.Semaphore(_MOST_STREAMS)

    def Extract(self, request: wire.ExtractRequest, context: grpc.ServicerContext) -> wire.ExtractResponse:
        captures = self._stage_for(unpack_recipe(request.recipe)).extract(*_unpack_request(request))
        return wire.ExtractResponse(captures=map(_pack, captures))

    def Watch(
        self, request_iterator: Iterator[wire.WatchRequest], context: grpc.ServicerContext
    ) -> Iterator[wire.WatchResponse]:
        if not self._streams.acquire(blocking=False):
            raise Unavailable("this replica has too many streams in hand")
        try:
            screening, chosen = None, 0
            for number, request in enumerate(request_iterator):
                frame, purpose = _unpack_request(request.frame)
                ingest = self._stage_for(unpack_recipe(request.frame.recipe))
                screening = screening or Screening(ingest, enrolment=purpose is Purpose.ENROLMENT)
                quality = screening.offer(frame)
                chosen = number if screening.best is frame else chosen
                yield wire.WatchResponse(
                    quality=quality.score,
                    reasons=quality.reasons,
                    advice=quality.advice,
                    best=chosen,
                    done=screening.done,
                )
                if screening.done:
                    return
        finally:
            self._streams.release()


class RemoteIngest:
    def __init__(self, service: Replicas[IngestServiceStub], recipe: RecipeKey) -> None:
        self._service, self._recipe = service, pack_recipe(recipe)

    def extract(self, file: ImageFile, purpose: Purpose) -> list[Capture]:
        request = wire.ExtractRequest(
            recipe=self._recipe, name=file.name, data=file.data, side=file.side, purpose=purpose
        )
        return list(map(_unpack, self._service.call(lambda stub: stub.Extract, request).captures))


def _unpack_request(request: wire.ExtractRequest) -> tuple[ImageFile, Purpose]:
    try:
        side, purpose = Side(request.side or Side.UNKNOWN), Purpose(request.purpose or Purpose.PROBE)
    except ValueError as error:
        raise InvalidArgument(str(error)) from None
    return read_image(ImageFile(request.name or "image", request.data, side)), purpose


def _pack(capture: Capture) -> wire.Capture:
    return wire.Capture(
        template=pack_template(capture.template) if capture.template else None,
        quality=capture.quality,
        reasons=capture.reasons,
        side=capture.side,
        seconds=capture.seconds,
        dilation=capture.dilation,
        measures=asdict(capture.measures) if capture.measures else None,
        picture=capture.picture or b"",
        strip=capture.strip or b"",
    )


def _unpack(message: wire.Capture) -> Capture:
    return Capture(
        unpack_template(message.template) if message.HasField("template") else None,
        message.quality,
        tuple(map(Reason, message.reasons)),
        Side(message.side),
        message.seconds if message.HasField("seconds") else None,
        message.dilation if message.HasField("dilation") else None,
        Measures(**message.measures) if message.measures else None,
        message.picture or None,
        message.strip or None,
    )
