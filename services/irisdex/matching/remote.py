"""Matching as a gRPC service for one shard, and the client that joins the shards."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import grpc

from irisdex.core.errors import IrisdexError
from irisdex.core.stages import Found, Hit, Search, Shard
from irisdex.matching.hosting import ShardHost
from irisdex.rpc.calling import Replicas
from irisdex.rpc.packing import pack_template, unpack_template
from irisdex.rpc.v1.matching_pb2 import (
    Hits,
    RefreshRequest,
    RefreshResponse,
    SearchRequest,
    SearchResponse,
    WarmRequest,
    WarmResponse,
)
from irisdex.rpc.v1.matching_pb2_grpc import MatchingServiceServicer, MatchingServiceStub

log = logging.getLogger(__name__)

_MOST_HITS = 1000
_WARM_SECONDS = 10
"""A large gallery takes longer to load than a call may last, so the caller is told to ask again."""

Answer = TypeVar("Answer")


class MatchingService(MatchingServiceServicer):
    def __init__(self, host: ShardHost) -> None:
        self._host = host
        self._warming = ThreadPoolExecutor(1)

    def Search(self, request: SearchRequest, context: grpc.ServicerContext) -> SearchResponse:
        found = self._host.serving(Shard(request.shard, request.shards)).search(
            Search(
                request.gallery,
                request.stamp,
                [unpack_template(probe) for probe in request.probes],
                min(max(request.limit, 1), _MOST_HITS),
                request.subject if request.HasField("subject") else None,
                request.since if request.HasField("since") else None,
                request.exact,
                request.edition,
                request.floor if request.HasField("floor") else None,
                request.before if request.HasField("before") else None,
            )
        )
        hits = [
            Hits(subjects=[hit.subject for hit in row], raw=[hit.raw for hit in row], scores=[hit.score for hit in row])
            for row in found.hits
        ]
        return SearchResponse(hits=hits, compared=found.compared)

    def Refresh(self, request: RefreshRequest, context: grpc.ServicerContext) -> RefreshResponse:
        for matcher in self._host.matchers():
            matcher.refresh(request.gallery)
        return RefreshResponse()

    def Warm(self, request: WarmRequest, context: grpc.ServicerContext) -> WarmResponse:
        try:
            return WarmResponse(
                warm=self._warming.submit(self._host.matcher.warm, request.gallery).result(_WARM_SECONDS)
            )
        except TimeoutError:
            return WarmResponse(warm=False)


class ShardedMatcher:
    def __init__(self, shards: Sequence[Replicas[MatchingServiceStub]]) -> None:
        self._shards = shards
        self._pool = ThreadPoolExecutor(32 * len(shards))

    def search(self, search: Search) -> Found:
        """A shard with no replica that answers is an error: its subjects would pass for strangers."""
        count = len(self._shards)
        first, *others = range(count) if search.subject is None else [search.subject % count]
        pending = [self._pool.submit(copy_context().run, self._ask, number, search) for number in others]
        answers = [self._ask(first, search), *(answer.result() for answer in pending)]
        hits = [
            sorted(
                chain.from_iterable(map(Hit, part.subjects, part.raw, part.scores) for part in parts),
                key=lambda hit: -hit.raw,
            )[: search.limit]
            for parts in zip(*(answer.hits for answer in answers), strict=True)
        ]
        return Found(hits, sum(answer.compared for answer in answers))

    def refresh(self, gallery: int) -> None:
        """A replica that misses this follows the database by itself within seconds, and before any search."""
        self._from_every_replica(lambda stub: stub.Refresh, RefreshRequest(gallery=gallery))

    def warm(self, gallery: int) -> bool:
        """A replica that is down loads the gallery when it starts."""
        return all(each.warm for each in self._from_every_replica(lambda stub: stub.Warm, WarmRequest(gallery=gallery)))

    def _from_every_replica(
        self, method: "Callable[[MatchingServiceStub], grpc.UnaryUnaryMultiCallable[Any, Answer]]", request: object
    ) -> list[Answer]:
        pending = [
            self._pool.submit(copy_context().run, partial(shard.call_one, method(stub), request))
            for shard in self._shards
            for stub in shard.stubs
        ]
        answers = []
        for answer in pending:
            try:
                answers.append(answer.result())
            except IrisdexError as error:
                log.warning("%s", error)
        return answers

    def _ask(self, number: int, search: Search) -> SearchResponse:
        request = SearchRequest(
            shard=number,
            shards=len(self._shards),
            gallery=search.gallery,
            stamp=search.stamp,
            probes=(pack_template(replace(probe, features=b"")) for probe in search.probes),
            limit=search.limit,
            subject=search.subject,
            since=search.since,
            exact=search.exact,
            edition=search.edition,
            floor=search.floor,
            before=search.before,
        )
        return self._shards[number].call(lambda stub: stub.Search, request)
