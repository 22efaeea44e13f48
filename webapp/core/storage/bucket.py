"""Files in an S3 bucket. A file's key is its path within the files folder, where a copy of it may lie."""

import errno
import hashlib
import os
import zlib
from base64 import b64encode
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cache
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import boto3
from boto3.exceptions import RetriesExceededError
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings

from ml.files import staged
from webapp.core.storage import Unreachable, copies
from webapp.core.storage.base import Stored
from webapp.core.storage.folder import Folder
from webapp.core.storage.ranges import RangeReader

CHUNK_BYTES = 2**16
PAGE = 1000  # the most keys that S3 lists or deletes in one request
TRANSFER = TransferConfig(max_concurrency=4, preferred_transfer_client="classic")
VERSIONING_PROBE = ".versioning"  # a key that never holds a file
MISSING = {"404", "NoSuchKey", "NoSuchUpload", "PreconditionFailed"}  # an answer to HEAD has only its number
FULL = {"QuotaExceeded", "InsufficientStorage", "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded"}


class Bucket:
    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        if address.scheme != "s3" or not address.netloc:
            raise Unreachable("TROCAR_S3_URL must be s3://BUCKET[/PREFIX]. A server goes in TROCAR_S3_ENDPOINT.")
        self._name, self._prefix = address.netloc, f"{address.path.strip('/')}/".lstrip("/")
        self._client = _client(settings.S3_ENDPOINT, settings.S3_KEY_ID, settings.S3_SECRET)

    def keep(self, source: Path, target: Path) -> None:
        self._upload(source, target)
        source.unlink()

    def put(self, path: Path) -> None:
        copies.use(path)
        self._upload(path, path)

    def write(self, target: Path, content: bytes) -> None:
        with _plain_errors():
            self._client.put_object(**self._at(target), Body=content)

    def fetch(self, path: Path) -> Path:
        try:
            files = [self.stat(path)]
        except FileNotFoundError:
            if not (files := list(self.walk(path))):
                raise
        copies.use(path)
        for file in files:
            if not file.path.exists() or file.path.stat().st_mtime_ns != _mark(file):
                with staged(file.path.parent) as scratch:
                    self.download(file.path, copy := scratch / file.path.name)
                    os.utime(copy, ns=(_mark(file), _mark(file)))
        return path

    def download(self, path: Path, target: Path) -> None:
        with _plain_errors(), target.open("wb") as file:
            self._client.download_fileobj(**self._at(path), Fileobj=file, Config=TRANSFER)

    def stat(self, path: Path) -> Stored:
        with _plain_errors():
            head = self._client.head_object(**self._at(path))
        return Stored(path, head["ContentLength"], head["LastModified"], head["ETag"].strip('"'))

    def open(self, file: Stored) -> BinaryIO:
        def chunks_from(start: int) -> Generator[bytes, None, None]:
            asked = {"Range": f"bytes={start}-", "IfMatch": f'"{file.version}"'}  # never a mix of two versions
            with _plain_errors(), closing(self._client.get_object(**self._at(file.path), **asked)["Body"]) as body:
                yield from body.iter_chunks(CHUNK_BYTES)

        return BufferedReader(RangeReader(file.size, chunks_from))

    def read(self, path: Path) -> bytes:
        with _plain_errors(), closing(self._client.get_object(**self._at(path))["Body"]) as body:
            return body.read()

    def walk(self, folder: Path) -> Iterator[Stored]:
        for item in self._listed("list_objects_v2", "Contents", folder):
            if not item["Key"].endswith("/"):  # some servers and consoles keep an object for a folder
                path = settings.FILES_DIR / item["Key"].removeprefix(self._prefix)
                yield Stored(path, item["Size"], item["LastModified"], item["ETag"].strip('"'))

    def remove(self, path: Path) -> None:
        self._delete_all({"Key": item["Key"]} for item in self._listed("list_objects_v2", "Contents", path))
        if self._delete_one(path):
            key = self._at(path)["Key"]
            self._delete_versions(f"{key}/", lambda _: True)
            self._delete_versions(key, lambda item: item["Key"] == key)
        Folder().remove(path)

    def remove_old_versions(self, folder: Path) -> None:
        if self._delete_one(folder / VERSIONING_PROBE):
            self._delete_versions(self._prefix_of(folder), lambda item: not item["IsLatest"] or "Size" not in item)

    def abort_uploads(self, before: datetime) -> None:
        """S3 keeps, and lists as no object, the parts of an upload whose process was killed."""
        for item in self._listed("list_multipart_uploads", "Uploads", settings.FILES_DIR):
            at = {"Bucket": self._name, "Key": item["Key"], "UploadId": item["UploadId"]}
            with suppress(FileNotFoundError), _plain_errors():  # it has just ended
                parts = self._client.list_parts(**at).get("Parts", ())  # SeaweedFS does not say when it began
                times = [part["LastModified"] for part in parts] or [item.get("Initiated", before)]
                if max(times) < before:
                    self._client.abort_multipart_upload(**at)

    def _delete_one(self, path: Path) -> bool:
        """Deletes a key, and returns whether the bucket keeps versions. To ask that outright needs more permissions."""
        with _plain_errors():
            return self._client.delete_object(**self._at(path)).get("DeleteMarker", False)

    def _delete_all(self, objects: Iterator[dict[str, str]]) -> None:
        with _plain_errors():
            while batch := list(islice(objects, PAGE)):
                answer = self._client.delete_objects(Bucket=self._name, Delete={"Objects": batch, "Quiet": True})
                if errors := answer.get("Errors"):  # which come with a status of 200
                    raise Unreachable(f"The file store refused to delete: {errors[0]['Code']}.")

    def _delete_versions(self, prefix: str, is_unwanted: Callable[[dict[str, Any]], bool]) -> None:
        """Deletes versions, and then delete markers: in the other order, a failure would bring a deleted file back.

        It lists them all first, because each page starts from a version on the page before.
        """
        paginator = self._client.get_paginator("list_object_versions")
        with _plain_errors():
            pages = list(paginator.paginate(Bucket=self._name, Prefix=prefix, PaginationConfig={"PageSize": PAGE}))
        for field in ("Versions", "DeleteMarkers"):
            unwanted = (item for page in pages for item in page.get(field, ()) if is_unwanted(item))
            self._delete_all({"Key": item["Key"], "VersionId": item["VersionId"]} for item in unwanted)

    def _upload(self, source: Path, target: Path) -> None:
        with _plain_errors(), source.open("rb") as file:  # opened once, as a checkpoint may be replaced meanwhile
            self._client.upload_fileobj(file, **self._at(target), Config=TRANSFER)

    def _listed(self, call: str, field: str, folder: Path) -> Iterator[dict[str, Any]]:
        prefix, pages = self._prefix_of(folder), self._client.get_paginator(call)
        with _plain_errors():
            for page in pages.paginate(Bucket=self._name, Prefix=prefix, PaginationConfig={"PageSize": PAGE}):
                yield from page.get(field, ())

    def _prefix_of(self, folder: Path) -> str:
        return self._prefix if folder == settings.FILES_DIR else f"{self._at(folder)['Key']}/"

    def _at(self, path: Path) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + path.relative_to(settings.FILES_DIR).as_posix()}


@cache
def _client(endpoint: str, key_id: str, secret: str) -> Any:
    """It has the keys of the settings or, only if the admin asks, looks for those of the machine's role."""
    if not (key_id and secret) and not settings.S3_MACHINE_ROLE:
        raise Unreachable("The file store needs TROCAR_S3_KEY_ID and TROCAR_S3_SECRET, or TROCAR_S3_MACHINE_ROLE=1.")
    keys = {"aws_access_key_id": key_id, "aws_secret_access_key": secret}
    config = Config(
        connect_timeout=5,
        retries={"mode": "standard", "total_max_attempts": 4},
        defaults_mode="legacy",  # "auto", from a user's ~/.aws, would ask the metadata address for the region
        max_pool_connections=128,
        request_checksum_calculation="when_required",  # few servers but Amazon's take the newer trailing checksums
        response_checksum_validation="when_required",
        s3={"addressing_style": "path" if endpoint else "auto"},
    )
    session = boto3.Session(**({} if settings.S3_MACHINE_ROLE else keys))
    client = session.client("s3", settings.S3_REGION, endpoint_url=endpoint or None, config=config)
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
    return client


def _add_md5(request: Any, **kwargs: Any) -> None:
    """boto3 sends another checksum in its place, without which older servers delete nothing."""
    request.headers["Content-MD5"] = b64encode(hashlib.md5(request.body, usedforsecurity=False).digest()).decode()


def _mark(file: Stored) -> int:
    """A modification time that tells versions apart, as S3's own counts only seconds."""
    return int(file.modified.timestamp()) * 10**9 + zlib.crc32(file.version.encode()) % 10**7 * 100


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        if code in MISSING:
            raise FileNotFoundError(errno.ENOENT, "The file store has no such file") from None
        if code in FULL or error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") == 507:
            raise OSError(errno.ENOSPC, "The file store is full") from None
        raise Unreachable(f"The file store refused: {code}.") from None
    except (BotoCoreError, RetriesExceededError) as error:
        raise Unreachable(f"The file store does not answer: {type(error).__name__}.") from None
