"""Model bundles: a model card, weights and an ONNX model, in a folder or a zip."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from ml.errors import BadInput, to_bad_input
from ml.files import open_zip
from ml.segment.card import Card

CARD, WEIGHTS, ONNX_MODEL = FILES = ("card.json", "weights.safetensors", "model.onnx")
DEFAULT = Path(__file__).parent / "default"
MAX_BYTES = {CARD: 2**22, WEIGHTS: 2**30, ONNX_MODEL: 2**30}
MAX_FILES = 1000


@dataclass(frozen=True)
class Bundle:
    path: Path
    label: str  # its name in error messages

    def read(self, name: str) -> bytes:
        """Return the bytes of one of FILES. Raise BadInput if it is missing, unreadable or too large."""
        try:
            if self.path.is_dir():
                self._check_size(name, (self.path / name).stat().st_size)
                return (self.path / name).read_bytes()
            with open_zip(self.path, MAX_FILES) as archive:
                member = self._find_member(archive, name)
                self._check_size(name, member.file_size)
                with archive.open(member) as file:
                    return file.read(member.file_size + 1)  # it may hold more than it states
        except FileNotFoundError:
            raise BadInput(f"{self.label}: not a model bundle: it has no {name}") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError):
            raise BadInput(f"{self.label}: not a model bundle: it is not a folder or a readable zip") from None

    @cached_property
    def card(self) -> Card:
        """The model card, parsed from the bundle. Raises BadInput if it is invalid."""
        try:
            return Card.model_validate_json(self.read(CARD).decode("utf-8-sig", "replace"))
        except ValidationError as error:
            raise to_bad_input(f"{self.label}: {CARD}", error) from None

    @cached_property
    def sha256(self) -> str:
        """The hash of the three files joined in the order of FILES, which is the same for a folder and its zip."""
        digest = hashlib.sha256()
        for name in FILES:
            digest.update(self.read(name))
        return digest.hexdigest()

    def write_zip(self, target: Path) -> None:
        with zipfile.ZipFile(target, "w") as archive:
            for name in FILES:
                archive.writestr(zipfile.ZipInfo(name), self.read(name))

    def _check_size(self, name: str, size: int) -> None:
        if size > MAX_BYTES[name]:
            raise BadInput(f"{self.label}: {name} is larger than {MAX_BYTES[name] // 2**20} MiB")

    def _find_member(self, archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
        """Return the zip entry called `name`, at any depth, since zipping a folder nests its files."""
        found = [member for member in archive.infolist() if member.filename.rpartition("/")[2] == name]
        if not found:
            raise FileNotFoundError(name)
        if len(found) > 1:
            raise BadInput(f"{self.label}: it has {name} more than once: zip one model alone")
        if found[0].header_offset < 0:
            raise zipfile.BadZipFile
        if found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others can use unbounded memory
            raise BadInput(f"{self.label}: {name} is not compressed with Deflate: zip it with Deflate")
        return found[0]


def open_bundle(path: Path | str | None = None, label: str | None = None) -> Bundle:
    """Open a bundle and validate its card. With no path, or with "default", open the built-in model."""
    if path is None or path == "default":
        return Bundle(DEFAULT, "the default model")
    bundle = Bundle(Path(path), label or Path(path).name)
    if not bundle.path.exists():
        raise BadInput(f"{bundle.label}: no such model bundle")
    _ = bundle.card
    return bundle
