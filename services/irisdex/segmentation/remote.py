"""Segmentation as a gRPC service, and its client."""

from collections.abc import Callable

import grpc

from irisdex.core.capture import Frame, Masks
from irisdex.core.recipe import RecipeKey
from irisdex.core.stages import Segmenter
from irisdex.rpc.calling import Replicas
from irisdex.rpc.packing import pack_frame, pack_masks, pack_recipe, unpack_frame, unpack_masks, unpack_recipe
from irisdex.rpc.v1.segmentation_pb2 import SegmentRequest, SegmentResponse
from irisdex.rpc.v1.segmentation_pb2_grpc import SegmentationServiceServicer, SegmentationServiceStub


class SegmentationService(SegmentationServiceServicer):
    def __init__(self, stage_for: Callable[[RecipeKey], Segmenter]) -> None:
        self._stage_for = stage_for

    def Segment(self, request: SegmentRequest, context: grpc.ServicerContext) -> SegmentResponse:
        eyes = self._stage_for(unpack_recipe(request.recipe)).segment(unpack_frame(request.frame))
        return SegmentResponse(eyes=map(pack_masks, eyes))


class RemoteSegmenter:
    def __init__(self, service: Replicas[SegmentationServiceStub], recipe: RecipeKey) -> None:
        self._service, self._recipe = service, pack_recipe(recipe)

    def segment(self, frame: Frame) -> list[Masks]:
        request = SegmentRequest(recipe=self._recipe, frame=pack_frame(frame))
        return list(map(unpack_masks, self._service.call(lambda stub: stub.Segment, request).eyes))
