"""Matching as a gRPC service for one shard, and the client that joins the shards."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from itertools import chain

import grpc

from irisdex.core.errors import IrisdexError, Unavailable
from irisdex.core.stages import Found, Hit, Matcher, Search, Shard
from irisdex.rpc.calling import Replicas
from irisdex.rpc.packing import pack_template, unpack_template
from irisdex.rpc.v1.matching_pb2 import Hits, RefreshRequest, RefreshResponse, SearchRequest, SearchResponse
from irisdex.rpc.v1.matching_pb2_grpc import MatchingServiceServicer, MatchingServiceStub

log = logging.getLogger(__name__)

_MOST_HITS = 1000


class MatchingService(MatchingServiceServicer):
    def __init__(self, matcher: Matcher, shard: Shard) -> None:
        self._matcher, self._shard = matcher, shard

    def Search(self, request: SearchRequest, context: grpc.ServicerContext) -> SearchResponse:
        if (asked := Shard(request.shard, request.shards)) != self._shard:
            raise Unavailable(f"the matcher listed as {asked} is {self._shard}")
        found = self._matcher.search(
            Search(
                request.gallery,
                request.stamp,
                [unpack_template(probe) for probe in request.probes],
                min(max(request.limit, 1), _MOST_HITS),
                request.subject if request.HasField("subject") else None,
                request.since if request.HasField("since") else None,
                request.exact,
            )
        )
        hits = [
            Hits(subjects=[hit.subject for hit in row], raw=[hit.raw for hit in row], scores=[hit.score for hit in row])
            for row in found.hits
        ]
        return SearchResponse(hits=hits, compared=found.compared)

    def Refresh(self, request: RefreshRequest, context: grpc.ServicerContext) -> RefreshResponse:
        self._matcher.refresh(request.gallery)
        return RefreshResponse()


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
        request = RefreshRequest(gallery=gallery)
        pending = [
            self._pool.submit(copy_context().run, shard.call_one, stub.Refresh, request)
            for shard in self._shards
            for stub in shard.stubs
        ]
        for answer in pending:
            try:
                answer.result()
            except IrisdexError as error:
                log.warning("%s", error)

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
        )
        return self._shards[number].call(lambda stub: stub.Search, request)
