"""The five gRPC services."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import grpc

from irisdex.core.methods import method_named
from irisdex.core.recipe import RecipeKey
from irisdex.core.stages import Ingest
from irisdex.encoding.remote import EncodingService, RemoteEncoder
from irisdex.environment import setting
from irisdex.ingest.pipeline import Pipeline
from irisdex.ingest.remote import IngestService
from irisdex.localization.remote import LocalizationService, RemoteLocalizer
from irisdex.recipes import SHIPPED, find_recipe
from irisdex.rpc.calling import Replicas
from irisdex.rpc.trust import Trust
from irisdex.rpc.v1 import (
    encoding_pb2_grpc,
    ingest_pb2_grpc,
    localization_pb2_grpc,
    matching_pb2_grpc,
    segmentation_pb2_grpc,
)
from irisdex.segmentation.remote import RemoteSegmenter, SegmentationService
from irisdex.wiring import settings, stages

Check = Callable[[], object]


def _always_well() -> None:
    """A service that holds no state and runs no model is well if it answers at all."""


@dataclass(frozen=True, slots=True)
class Service:
    add_to: Callable[[grpc.Server], None]
    check: Check = _always_well
    gauges: Callable[[], dict[str, float]] = dict


_by_recipe = lru_cache(maxsize=16)


def ingest(trust: Trust) -> Service:
    segmenters = Replicas(
        "segmentation", settings.replicas("SEGMENTATION"), trust, segmentation_pb2_grpc.SegmentationServiceStub
    )
    localizers = Replicas(
        "localization", settings.replicas("LOCALIZATION"), trust, localization_pb2_grpc.LocalizationServiceStub
    )
    encoders = Replicas("encoding", settings.replicas("ENCODING"), trust, encoding_pb2_grpc.EncodingServiceStub)

    def pipeline(recipe: RecipeKey) -> Ingest:
        encoder = RemoteEncoder(encoders, recipe)
        describer = encoder if method_named(recipe.method).classifier else None
        return Pipeline(RemoteSegmenter(segmenters, recipe), RemoteLocalizer(localizers, recipe), encoder, describer)

    return Service(partial(ingest_pb2_grpc.add_IngestServiceServicer_to_server, IngestService(_by_recipe(pipeline))))


def segmentation(_: Trust) -> Service:
    sessions, check = _models("segmenter")
    service = SegmentationService(_by_recipe(partial(stages.segmenter, sessions=sessions)))
    return Service(partial(segmentation_pb2_grpc.add_SegmentationServiceServicer_to_server, service), check)


def localization(_: Trust) -> Service:
    service = LocalizationService(_by_recipe(stages.localizer))
    return Service(partial(localization_pb2_grpc.add_LocalizationServiceServicer_to_server, service))


def encoding(_: Trust) -> Service:
    sessions, check = _models("encoder")
    service = EncodingService(
        _by_recipe(partial(stages.encoder, sessions=sessions)), _by_recipe(partial(stages.describer, sessions=sessions))
    )
    return Service(partial(encoding_pb2_grpc.add_EncodingServiceServicer_to_server, service), check)


def matching(_: Trust) -> Service:
    """Its check is also what keeps its indexes warm, and clear of erased subjects."""
    from irisdex.matching.hosting import ShardHost
    from irisdex.matching.matcher import IndexMatcher, compile_kernels
    from irisdex.matching.remote import MatchingService
    from irisdex.wiring.cluster import cluster_store

    shard, store = settings.own_shard(), cluster_store()
    compile_kernels()
    host = ShardHost(shard, lambda each: IndexMatcher(store.feed(each)))
    add_to = partial(matching_pb2_grpc.add_MatchingServiceServicer_to_server, MatchingService(host))
    return Service(add_to, host.follow, host.matcher.gauges)


SERVICES: dict[str, Callable[[Trust], Service]] = {
    service.__name__: service for service in (ingest, segmentation, localization, encoding, matching)
}


def _models(role: str) -> tuple[stages.Sessions, Check]:
    if address := setting("TRITON"):
        from irisdex.inference.triton import Triton

        triton = Triton(address)
        return triton.session, partial(triton.check, role)
    return stages.in_process(*map(find_recipe, SHIPPED)), _always_well
