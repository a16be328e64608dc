"""Encoding as a gRPC service, and its client."""

from collections.abc import Callable

import grpc

from irisdex.core.capture import LocatedEye
from irisdex.core.errors import InvalidArgument
from irisdex.core.recipe import RecipeKey
from irisdex.core.stages import Describer, Encoder
from irisdex.core.template import Template
from irisdex.rpc import packing
from irisdex.rpc.calling import Replicas
from irisdex.rpc.v1.encoding_pb2 import DescribeRequest, DescribeResponse, EncodeRequest, EncodeResponse
from irisdex.rpc.v1.encoding_pb2_grpc import EncodingServiceServicer, EncodingServiceStub


class EncodingService(EncodingServiceServicer):
    def __init__(
        self, stage_for: Callable[[RecipeKey], Encoder], describer_for: Callable[[RecipeKey], Describer | None]
    ) -> None:
        self._stage_for, self._describer_for = stage_for, describer_for

    def Encode(self, request: EncodeRequest, context: grpc.ServicerContext) -> EncodeResponse:
        template = self._stage_for(packing.unpack_recipe(request.recipe)).encode(_unpack_eye(request))
        return EncodeResponse(template=packing.pack_template(template))

    def Describe(self, request: DescribeRequest, context: grpc.ServicerContext) -> DescribeResponse:
        if not (describer := self._describer_for(packing.unpack_recipe(request.eye.recipe))):
            raise InvalidArgument("the templates of this recipe have no features")
        return DescribeResponse(features=describer.describe(_unpack_eye(request.eye), turns=request.turns))


class RemoteEncoder:
    def __init__(self, service: Replicas[EncodingServiceStub], recipe: RecipeKey) -> None:
        self._service, self._recipe = service, packing.pack_recipe(recipe)

    def encode(self, eye: LocatedEye) -> Template:
        return packing.unpack_template(self._service.call(lambda stub: stub.Encode, self._request(eye)).template)

    def describe(self, eye: LocatedEye, *, turns: bool) -> bytes:
        request = DescribeRequest(eye=self._request(eye), turns=turns)
        return bytes(self._service.call(lambda stub: stub.Describe, request).features)

    def _request(self, eye: LocatedEye) -> EncodeRequest:
        return EncodeRequest(
            recipe=self._recipe,
            frame=packing.pack_frame(eye.frame),
            masks=packing.pack_masks(eye.masks),
            boundaries=packing.pack_boundaries(eye.boundaries),
        )


def _unpack_eye(request: EncodeRequest) -> LocatedEye:
    frame, masks = packing.unpack_frame(request.frame), packing.unpack_masks(request.masks)
    return LocatedEye(frame, masks, packing.unpack_boundaries(request.boundaries))
