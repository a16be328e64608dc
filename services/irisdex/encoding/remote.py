"""Encoding as a gRPC service, and its client."""

from collections.abc import Callable

import grpc

from irisdex.core.capture import Frame, LocatedEye
from irisdex.core.recipe import RecipeKey
from irisdex.core.stages import Encoder
from irisdex.core.template import Template
from irisdex.rpc import packing
from irisdex.rpc.calling import Replicas
from irisdex.rpc.v1.encoding_pb2 import EncodeRequest, EncodeResponse
from irisdex.rpc.v1.encoding_pb2_grpc import EncodingServiceServicer, EncodingServiceStub


class EncodingService(EncodingServiceServicer):
    def __init__(self, stage_for: Callable[[RecipeKey], Encoder]) -> None:
        self._stage_for = stage_for

    def Encode(self, request: EncodeRequest, context: grpc.ServicerContext) -> EncodeResponse:
        frame = Frame(packing.unpack_picture(request.frame))
        eye = LocatedEye(frame, packing.unpack_masks(request.masks), packing.unpack_boundaries(request.boundaries))
        template = self._stage_for(packing.unpack_recipe(request.recipe)).encode(eye)
        return EncodeResponse(template=packing.pack_template(template))


class RemoteEncoder:
    def __init__(self, service: Replicas[EncodingServiceStub], recipe: RecipeKey) -> None:
        self._service, self._recipe = service, packing.pack_recipe(recipe)

    def encode(self, eye: LocatedEye) -> Template:
        request = EncodeRequest(
            recipe=self._recipe,
            frame=packing.pack_picture(eye.frame.pixels),
            masks=packing.pack_masks(eye.masks),
            boundaries=packing.pack_boundaries(eye.boundaries),
        )
        return packing.unpack_template(self._service.call(lambda stub: stub.Encode, request).template)
