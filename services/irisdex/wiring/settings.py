"""A cluster's settings, from the environment. Each process reads only those that it needs."""

import os
import re

from irisdex.core.errors import InvalidArgument
from irisdex.core.stages import Shard

_LEAST_SECRET = 32
_MEANINGS = {
    "DATABASE_URL": "postgresql://USER:PASSWORD@HOST:PORT/DATABASE",
    "S3_URL": "https://ACCESS:SECRET@HOST:PORT/BUCKET",
    "REDIS_URL": "redis://:PASSWORD@HOST:PORT/0",
    "CLUSTER_SECRET": f"{_LEAST_SECRET} random characters or more, the same for every service",
    "TRAINING_EFFORT": "a number above 0 that scales the steps of a retraining, such as 1",
    "MATCHING": "each shard's replicas, as HOST:PORT,HOST:PORT, with ; between shards",
}


def optional(name: str) -> str | None:
    return os.environ.get(f"IRISDEX_{name}", "").strip() or None


def required(name: str) -> str:
    if value := optional(name):
        return value
    raise _wrong(name)


def url(name: str, *schemes: str) -> str:
    value = required(name)
    if value.partition("://")[0] not in schemes:
        raise _wrong(name)
    return value


def cluster_secret() -> str:
    if len(secret := required("CLUSTER_SECRET")) < _LEAST_SECRET:
        raise _wrong("CLUSTER_SECRET")
    return secret


def replicas(name: str, text: str | None = None) -> list[str]:
    addresses = [address.strip() for address in (required(name) if text is None else text).split(",")]
    if not all(re.fullmatch(r"\S+:\d+", address) for address in addresses):
        raise _wrong(name)
    return addresses


def shards() -> list[list[str]]:
    return [replicas("MATCHING", shard) for shard in required("MATCHING").split(";")]


def own_shard() -> Shard:
    found = re.fullmatch(r"(\d+)/(\d+)", optional("SHARD") or "0/1")
    if not found or int(found[1]) >= int(found[2]):
        raise InvalidArgument("set IRISDEX_SHARD to this shard's number, from 0, and the count of shards, such as 0/2")
    return Shard(int(found[1]), int(found[2]))


def training_effort() -> float:
    if not re.fullmatch(r"\d*\.?\d+", effort := optional("TRAINING_EFFORT") or "1") or not float(effort):
        raise _wrong("TRAINING_EFFORT")
    return float(effort)


def _wrong(name: str) -> InvalidArgument:
    return InvalidArgument(f"set IRISDEX_{name} to {_MEANINGS.get(name, 'HOST:PORT, or several with commas between')}")
