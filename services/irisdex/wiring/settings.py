"""A cluster's settings, from the environment. Each process reads only those that it needs."""

import re
from urllib.parse import quote, urlsplit

from irisdex.core.errors import InvalidArgument
from irisdex.core.stages import Shard
from irisdex.environment import setting

_LEAST_SECRET = 32
_MEANINGS = {
    "DATABASE_URL": "postgresql://USER:PASSWORD@HOST:PORT/DATABASE",
    "S3_URL": "https://ACCESS:SECRET@HOST:PORT/BUCKET",
    "REDIS_URL": "redis://:PASSWORD@HOST:PORT/0",
    "CLUSTER_SECRET": f"{_LEAST_SECRET} random characters or more, the same for every service",
    "TRAINING_EFFORT": "a number above 0 that scales the steps of a retraining, such as 1",
    "LOG_FORMAT": "text or json",
    "SHARD": "this matcher's number, from 0, and the count of shards, such as 0/2",
    "SHARDS": "the count of shards",
    "MATCHERS": "the count of matchers, which is at least that of shards",
    "MATCHING": "each shard's replicas, as HOST:PORT,HOST:PORT, with ; between shards",
}


def required(name: str) -> str:
    if value := setting(name):
        return value
    raise _wrong(name)


def url(name: str, *schemes: str) -> str:
    """With the password of IRISDEX_NAME_PASSWORD in it, if there is one."""
    value = required(f"{name}_URL")
    if value.partition("://")[0] not in schemes:
        raise _wrong(f"{name}_URL")
    if password := setting(f"{name}_PASSWORD"):
        parts = urlsplit(value)
        login, _, address = parts.netloc.rpartition("@")
        return parts._replace(netloc=f"{login.partition(':')[0]}:{quote(password, safe='')}@{address}").geturl()
    return value


def database_url() -> str:
    return url("DATABASE", "postgresql", "postgres")


def s3_url() -> str:
    return url("S3", "http", "https")


def redis_url() -> str:
    return url("REDIS", "redis", "rediss")


def log_format() -> str:
    if (chosen := (setting("LOG_FORMAT") or "text").lower()) not in ("text", "json"):
        raise _wrong("LOG_FORMAT")
    return chosen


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
    """Numbered matchers, as a StatefulSet has them, take the shards in turn."""
    if "{n}" not in (listed := required("MATCHING")):
        return [replicas("MATCHING", shard) for shard in listed.split(";")]
    matchers, count = _count("MATCHERS"), _count("SHARDS")
    if matchers < count:
        raise _wrong("MATCHERS")
    addresses = [listed.replace("{n}", str(number)) for number in range(matchers)]
    return [replicas("MATCHING", ",".join(addresses[shard::count])) for shard in range(count)]


def own_shard() -> Shard:
    if not (found := re.fullmatch(r"(\d+)/([1-9]\d*)", setting("SHARD") or "0/1")):
        raise _wrong("SHARD")
    return Shard(int(found[1]) % int(found[2]), int(found[2]))


def _count(name: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,3}", count := required(name)):
        raise _wrong(name)
    return int(count)


def training_effort() -> float:
    if not re.fullmatch(r"\d*\.?\d+", effort := setting("TRAINING_EFFORT") or "1") or not float(effort):
        raise _wrong("TRAINING_EFFORT")
    return float(effort)


def _wrong(name: str) -> InvalidArgument:
    return InvalidArgument(f"set IRISDEX_{name} to {_MEANINGS.get(name, 'HOST:PORT, or several with commas between')}")
