"""Localization as a gRPC service, and its client."""

from collections.abc import Callable

import grpc

from irisdex.core.capture import Masks
from irisdex.core.geometry import Boundaries
from irisdex.core.recipe import RecipeKey
from irisdex.core.stages import Localizer
from irisdex.rpc.calling import Replicas
from irisdex.rpc.packing import pack_boundaries, pack_masks, pack_recipe, unpack_boundaries, unpack_masks, unpack_recipe
from irisdex.rpc.v1.localization_pb2 import LocalizeRequest, LocalizeResponse
from irisdex.rpc.v1.localization_pb2_grpc import LocalizationServiceServicer, LocalizationServiceStub


class LocalizationService(LocalizationServiceServicer):
    def __init__(self, stage_for: Callable[[RecipeKey], Localizer]) -> None:
        self._stage_for = stage_for

    def Localize(self, request: LocalizeRequest, context: grpc.ServicerContext) -> LocalizeResponse:
        boundaries = self._stage_for(unpack_recipe(request.recipe)).localize(unpack_masks(request.masks))
        return LocalizeResponse(boundaries=pack_boundaries(boundaries))


class RemoteLocalizer:
    def __init__(self, service: Replicas[LocalizationServiceStub], recipe: RecipeKey) -> None:
        self._service, self._recipe = service, pack_recipe(recipe)

    def localize(self, masks: Masks) -> Boundaries:
        request = LocalizeRequest(recipe=self._recipe, masks=pack_masks(masks))
        return unpack_boundaries(self._service.call(lambda stub: stub.Localize, request).boundaries)
