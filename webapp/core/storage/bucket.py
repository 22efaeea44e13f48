"""The storage backend for an S3 bucket. A file's key is its path relative to the local files folder."""

import errno
import hashlib
import os
import zlib
from base64 import b64encode
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cache
from io import BufferedReader, RawIOBase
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
from webapp.core.storage import StorageError, copies
from webapp.core.storage.folder import Folder, StoredFile

CHUNK_BYTES = 2**16
PAGE_SIZE = 1000  # the most keys that S3 lists or deletes in one request
TRANSFER = TransferConfig(max_concurrency=4, preferred_transfer_client="classic")
VERSIONING_PROBE = ".versioning"  # a key that never holds a file
MISSING_CODES = {"404", "NoSuchKey", "NoSuchUpload", "PreconditionFailed"}  # HEAD errors have only a status
FULL_CODES = {"QuotaExceeded", "InsufficientStorage", "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded"}


class Bucket:
    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        if address.scheme != "s3" or not address.netloc:
            raise StorageError("TROCAR_S3_URL must be s3://BUCKET[/PREFIX]. A server goes in TROCAR_S3_ENDPOINT.")
        self._name, self._prefix = address.netloc, f"{address.path.strip('/')}/".lstrip("/")
        self._client = _client(settings.S3_ENDPOINT, settings.S3_KEY_ID, settings.S3_SECRET)

    def move_in(self, source: Path, target: Path) -> None:
        self._upload(source, target)
        source.unlink()

    def put(self, path: Path) -> None:
        copies.mark_used(path)
        self._upload(path, path)

    def write(self, target: Path, content: bytes) -> None:
        with _translate_errors():
            self._client.put_object(**self._bucket_and_key(target), Body=content)

    def fetch(self, path: Path) -> Path:
        """Download a file or folder, unless the local copy is current, and return the local path."""
        try:
            files = [self.stat(path)]
        except FileNotFoundError:
            if not (files := list(self.walk(path))):
                raise
        copies.mark_used(path)
        for file in files:
            if not file.path.exists() or file.path.stat().st_mtime_ns != _version_mtime_ns(file):
                with staged(file.path.parent) as scratch:
                    self.download(file.path, copy := scratch / file.path.name)
                    os.utime(copy, ns=(_version_mtime_ns(file), _version_mtime_ns(file)))
        return path

    def download(self, path: Path, target: Path) -> None:
        with _translate_errors(), target.open("wb") as file:
            self._client.download_fileobj(**self._bucket_and_key(path), Fileobj=file, Config=TRANSFER)

    def stat(self, path: Path) -> StoredFile:
        with _translate_errors():
            head = self._client.head_object(**self._bucket_and_key(path))
        return StoredFile(path, head["ContentLength"], head["LastModified"], head["ETag"].strip('"'))

    def open(self, file: StoredFile) -> BinaryIO:
        def chunks_from(start: int) -> Generator[bytes, None, None]:
            conditions = {"Range": f"bytes={start}-", "IfMatch": f'"{file.version}"'}  # never a mix of two versions
            with (
                _translate_errors(),
                closing(self._client.get_object(**self._bucket_and_key(file.path), **conditions)["Body"]) as body,
            ):
                yield from body.iter_chunks(CHUNK_BYTES)

        return BufferedReader(RangeReader(file.size, chunks_from))

    def read(self, path: Path) -> bytes:
        with _translate_errors(), closing(self._client.get_object(**self._bucket_and_key(path))["Body"]) as body:
            return body.read()

    def walk(self, folder: Path) -> Iterator[StoredFile]:
        for item in self._list("list_objects_v2", "Contents", folder):
            if not item["Key"].endswith("/"):  # some servers and consoles keep an object for a folder
                path = settings.FILES_DIR / item["Key"].removeprefix(self._prefix)
                yield StoredFile(path, item["Size"], item["LastModified"], item["ETag"].strip('"'))

    def remove(self, path: Path) -> None:
        self._delete_all({"Key": item["Key"]} for item in self._list("list_objects_v2", "Contents", path))
        if self._delete_one(path):
            key = self._bucket_and_key(path)["Key"]
            self._delete_versions(f"{key}/", lambda _: True)
            self._delete_versions(key, lambda item: item["Key"] == key)
        Folder().remove(path)

    def remove_old_versions(self, folder: Path) -> None:
        if self._delete_one(folder / VERSIONING_PROBE):
            self._delete_versions(self._folder_prefix(folder), lambda item: not item["IsLatest"] or "Size" not in item)

    def abort_uploads(self, before: datetime) -> None:
        """Abort multipart uploads idle since `before`. S3 keeps a killed upload's parts, but lists no object."""
        for item in self._list("list_multipart_uploads", "Uploads", settings.FILES_DIR):
            upload = {"Bucket": self._name, "Key": item["Key"], "UploadId": item["UploadId"]}
            with suppress(FileNotFoundError), _translate_errors():  # the upload has just ended
                parts = self._client.list_parts(**upload).get("Parts", ())  # SeaweedFS omits Initiated
                times = [part["LastModified"] for part in parts] or [item.get("Initiated", before)]
                if max(times) < before:
                    self._client.abort_multipart_upload(**upload)

    def _delete_one(self, path: Path) -> bool:
        """Delete a key, and return whether the bucket is versioned. Asking directly would need more permissions."""
        with _translate_errors():
            return self._client.delete_object(**self._bucket_and_key(path)).get("DeleteMarker", False)

    def _delete_all(self, objects: Iterator[dict[str, str]]) -> None:
        with _translate_errors():
            while batch := list(islice(objects, PAGE_SIZE)):
                response = self._client.delete_objects(Bucket=self._name, Delete={"Objects": batch, "Quiet": True})
                if errors := response.get("Errors"):  # reported with status 200
                    raise StorageError(f"The file store refused to delete: {errors[0]['Code']}.")

    def _delete_versions(self, prefix: str, is_unwanted: Callable[[dict[str, Any]], bool]) -> None:
        """Delete versions and then delete markers. In the other order, a failure would restore a deleted file.

        All pages are listed first, because each page starts from a version on the previous page.
        """
        paginator = self._client.get_paginator("list_object_versions")
        with _translate_errors():
            pages = list(paginator.paginate(Bucket=self._name, Prefix=prefix, PaginationConfig={"PageSize": PAGE_SIZE}))
        for field in ("Versions", "DeleteMarkers"):
            unwanted = (item for page in pages for item in page.get(field, ()) if is_unwanted(item))
            self._delete_all({"Key": item["Key"], "VersionId": item["VersionId"]} for item in unwanted)

    def _upload(self, source: Path, target: Path) -> None:
        with _translate_errors(), source.open("rb") as file:  # opened once, as a checkpoint may be replaced meanwhile
            self._client.upload_fileobj(file, **self._bucket_and_key(target), Config=TRANSFER)

    def _list(self, call: str, field: str, folder: Path) -> Iterator[dict[str, Any]]:
        prefix, pages = self._folder_prefix(folder), self._client.get_paginator(call)
        with _translate_errors():
            for page in pages.paginate(Bucket=self._name, Prefix=prefix, PaginationConfig={"PageSize": PAGE_SIZE}):
                yield from page.get(field, ())

    def _folder_prefix(self, folder: Path) -> str:
        return self._prefix if folder == settings.FILES_DIR else f"{self._bucket_and_key(folder)['Key']}/"

    def _bucket_and_key(self, path: Path) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + path.relative_to(settings.FILES_DIR).as_posix()}


@cache
def _client(endpoint: str, key_id: str, secret: str) -> Any:
    """Return an S3 client that uses the keys in the settings or, only if configured, the machine's role."""
    if not (key_id and secret) and not settings.S3_MACHINE_ROLE:
        raise StorageError("The file store needs TROCAR_S3_KEY_ID and TROCAR_S3_SECRET, or TROCAR_S3_MACHINE_ROLE=1.")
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
    """Add the Content-MD5 header that older servers require for deletions. boto3 sends a different checksum."""
    request.headers["Content-MD5"] = b64encode(hashlib.md5(request.body, usedforsecurity=False).digest()).decode()


def _version_mtime_ns(file: StoredFile) -> int:
    """Return a modification time that differs between versions. S3's own has a resolution of one second."""
    return int(file.modified.timestamp()) * 10**9 + zlib.crc32(file.version.encode()) % 10**7 * 100


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        if code in MISSING_CODES:
            raise FileNotFoundError(errno.ENOENT, "The file store has no such file") from None
        if code in FULL_CODES or error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") == 507:
            raise OSError(errno.ENOSPC, "The file store is full") from None
        raise StorageError(f"The file store refused: {code}.") from None
    except (BotoCoreError, RetriesExceededError) as error:
        raise StorageError(f"The file store does not answer: {type(error).__name__}.") from None


class RangeReader(RawIOBase):
    """Reads an S3 object as a seekable file, with one request for each position that is read from.

    s3fs is not used because it needs aiobotocore, which pins botocore to a few releases. smart_open would need a
    wrapper about as long as this class, to turn the errors of each read into the store's own errors.
    """

    def __init__(self, size: int, chunks_from: Callable[[int], Generator[bytes, None, None]]) -> None:
        self._size, self._chunks_from, self._position = size, chunks_from, 0
        self._chunks: Generator[bytes, None, None] | None = None
        self._buffered = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("cannot seek before the start of the file")
        if position != self._position:
            self._close_stream()
            self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:  # S3 refuses a range that starts at the end
            return 0
        if not self._buffered:
            self._chunks = self._chunks or self._chunks_from(self._position)
            self._buffered = memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._buffered))
        buffer[:count], self._buffered = self._buffered[:count], self._buffered[count:]
        self._position += count
        return count

    def close(self) -> None:
        self._close_stream()
        super().close()

    def _close_stream(self) -> None:
        if self._chunks:
            self._chunks.close()
        self._chunks, self._buffered = None, memoryview(b"")
