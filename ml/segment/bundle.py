"""A model on disk: a card, weights and an ONNX graph, in a folder or a zip."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from ml.errors import BadInput, explain
from ml.segment.card import Card
from ml.zips import open_zip

CARD, WEIGHTS, GRAPH = FILES = ("card.json", "weights.safetensors", "model.onnx")
DEFAULT = Path(__file__).parent / "default"
MOST_BYTES = {CARD: 2**22, WEIGHTS: 2**30, GRAPH: 2**30}
MOST_FILES = 1000


@dataclass(frozen=True)
class Bundle:
    path: Path
    label: str  # what messages call it

    def read(self, name: str) -> bytes:
        """The bytes of one of FILES."""
        try:
            if self.path.is_dir():
                self._check_size(name, (self.path / name).stat().st_size)
                return (self.path / name).read_bytes()
            with open_zip(self.path, MOST_FILES) as archive:
                member = self._member(archive, name)
                self._check_size(name, member.file_size)
                with archive.open(member) as file:
                    return file.read(member.file_size + 1)  # it may hold more than it states
        except FileNotFoundError:
            raise BadInput(f"{self.label}: not a model bundle: it has no {name}") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError):
            raise BadInput(f"{self.label}: not a model bundle: it is not a folder or a readable zip") from None

    @cached_property
    def card(self) -> Card:
        try:
            return Card.model_validate_json(self.read(CARD).decode("utf-8-sig", "replace"))
        except ValidationError as error:
            raise explain(f"{self.label}: {CARD}", error) from None

    @cached_property
    def sha256(self) -> str:
        """Of the three files joined in the order of FILES, so that a folder and its zip agree."""
        digest = hashlib.sha256()
        for name in FILES:
            digest.update(self.read(name))
        return digest.hexdigest()

    def write_zip(self, target: Path) -> None:
        with zipfile.ZipFile(target, "w") as archive:
            for name in FILES:
                archive.writestr(zipfile.ZipInfo(name), self.read(name))

    def _check_size(self, name: str, size: int) -> None:
        if size > MOST_BYTES[name]:
            raise BadInput(f"{self.label}: {name} is larger than {MOST_BYTES[name] // 2**20} MiB")

    def _member(self, archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
        """Zipping a bundle's folder puts its files one level down."""
        found = [member for member in archive.infolist() if member.filename.rpartition("/")[2] == name]
        if not found:
            raise FileNotFoundError(name)
        if len(found) > 1:
            raise BadInput(f"{self.label}: it has {name} more than once: zip one model alone")
        if found[0].header_offset < 0:
            raise zipfile.BadZipFile
        if found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others inflate with no bound
            raise BadInput(f"{self.label}: {name} is not compressed with Deflate: zip it again so")
        return found[0]


def open_bundle(path: Path | str | None = None, label: str | None = None) -> Bundle:
    """Opens a bundle and checks its card. With no path, or the word "default", it is the one that ships."""
    if path is None or path == "default":
        return Bundle(DEFAULT, "the default model")
    bundle = Bundle(Path(path), label or Path(path).name)
    if not bundle.path.exists():
        raise BadInput(f"{bundle.label}: no such model bundle")
    _ = bundle.card
    return bundle
