"""Ingest as a gRPC service, and its client."""

from collections.abc import Callable

import grpc

from irisdex.core.capture import Capture, ImageFile
from irisdex.core.recipe import RecipeKey
from irisdex.core.stages import Ingest
from irisdex.ingest.sources import read_image
from irisdex.rpc.calling import Replicas
from irisdex.rpc.packing import pack_capture, pack_recipe, unpack_capture, unpack_recipe
from irisdex.rpc.v1.ingest_pb2 import ExtractRequest, ExtractResponse
from irisdex.rpc.v1.ingest_pb2_grpc import IngestServiceServicer, IngestServiceStub


class IngestService(IngestServiceServicer):
    def __init__(self, stage_for: Callable[[RecipeKey], Ingest]) -> None:
        self._stage_for = stage_for

    def Extract(self, request: ExtractRequest, context: grpc.ServicerContext) -> ExtractResponse:
        file = read_image(ImageFile(request.name, request.data))
        capture = self._stage_for(unpack_recipe(request.recipe)).extract(file, mirror=request.mirror)
        return ExtractResponse(capture=pack_capture(capture))


class RemoteIngest:
    def __init__(self, service: Replicas[IngestServiceStub], recipe: RecipeKey) -> None:
        self._service, self._recipe = service, pack_recipe(recipe)

    def extract(self, file: ImageFile, *, mirror: bool = False) -> Capture:
        request = ExtractRequest(recipe=self._recipe, name=file.name, data=file.data, mirror=mirror)
        return unpack_capture(self._service.call(lambda stub: stub.Extract, request).capture)
