"""S3, through plain calls only, so that any server of that protocol will do."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from urllib.parse import parse_qs, unquote, urlsplit

import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import MinioException, S3Error

from irisdex.core.errors import InvalidArgument, InvalidImage, StoreError
from irisdex.core.observing import stage
from irisdex.store.blobs import is_blob


class Bucket:
    def __init__(self, url: str, name: str | None = None) -> None:
        """`url` is http(s)://ACCESS:SECRET@HOST:PORT/BUCKET[?region=NAME]. `name` is another bucket there."""
        parts = urlsplit(url)
        self.name = name or parts.path.strip("/")
        if parts.scheme not in ("http", "https") or not (parts.username and parts.password and self.name):
            raise InvalidArgument("the S3 address must look like https://ACCESS:SECRET@HOST:PORT/BUCKET")
        pool = urllib3.PoolManager(
            timeout=urllib3.Timeout(connect=3, read=20),
            maxsize=32,
            retries=urllib3.Retry(total=2, backoff_factor=0.1, status_forcelist=[500, 502, 503, 504]),
        )
        self._client = Minio(
            parts.netloc.rpartition("@")[2],
            unquote(parts.username),
            unquote(parts.password),
            secure=parts.scheme == "https",
            region=parse_qs(parts.query).get("region", [None])[0],
            http_client=pool,
        )

    @contextmanager
    def client(self) -> Iterator[Minio]:
        try:
            with stage("s3"):
                yield self._client
        except (MinioException, urllib3.exceptions.HTTPError, OSError) as error:
            raise StoreError(f"S3 bucket {self.name}: {error}") from error

    def read(self, key: str, most: int | None = None) -> bytes:
        with self.client() as client, client.get_object(self.name, key) as response:
            return response.read(most)


class S3Blobs:
    def __init__(self, bucket: Bucket, folder: str = "") -> None:
        self._bucket, self._folder = bucket, folder

    def create(self) -> None:
        with self._bucket.client() as client:
            try:
                if not client.bucket_exists(self._bucket.name):
                    client.make_bucket(self._bucket.name)
            except S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":
                    raise

    def put(self, blobs: Mapping[str, bytes]) -> None:
        with self._bucket.client() as client:
            for name, data in blobs.items():
                client.put_object(self._bucket.name, self._folder + name, BytesIO(data), len(data))

    def get(self, name: str) -> bytes:
        return self._bucket.read(self._folder + name)

    def delete(self, names: Collection[str]) -> None:
        with self._bucket.client() as client:
            for failure in client.remove_objects(
                self._bucket.name, [DeleteObject(self._folder + name) for name in names]
            ):
                if failure.code != "NoSuchKey":  # Some servers, such as Garage, count that as a failure.
                    raise StoreError(f"S3 bucket {self._bucket.name}: cannot delete {failure.name} ({failure.message})")

    def names(self) -> Iterator[str]:
        with self._bucket.client() as client:
            found = client.list_objects(self._bucket.name, self._folder)
            yield from filter(is_blob, (str(each.object_name).removeprefix(self._folder) for each in found))

    def check(self) -> None:
        with self._bucket.client() as client:
            if not client.bucket_exists(self._bucket.name):
                raise StoreError(f"S3 bucket {self._bucket.name} does not exist")


class S3Inbox:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def names(self, prefix: str) -> Iterator[str]:
        with self._bucket.client() as client:
            try:
                for found in client.list_objects(self._bucket.name, prefix, recursive=True):
                    if found.object_name and not found.is_dir:
                        yield found.object_name
            except S3Error as error:
                if error.response.status != 400:
                    raise
                raise InvalidArgument(f"the prefix is not one that the bucket can have ({error.message})") from error

    def read(self, name: str, most: int) -> bytes:
        try:
            return self._bucket.read(name, most)
        except StoreError as error:
            cause = error.__cause__
            if isinstance(cause, S3Error) and cause.response.status < 500:
                raise InvalidImage(f"{name}: cannot be read ({cause.message})") from error
            raise
