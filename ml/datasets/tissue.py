"""A synthetic frame shows the tissue of real cases, so a model that trains on it has seen them."""

from collections.abc import Iterable

from pydantic import BaseModel, ValidationError

from ml.datasets.documents import Items
from ml.datasets.sample import Sample
from ml.datasets.tree import File
from ml.errors import explain

NOTE = "synthetic.json"
MOST_NOTE_MIB = 16


class Tissue(BaseModel):
    background_cases: Items[str] = []


def read_tissue(note: File | None) -> tuple[str, ...]:
    try:
        return tuple(Tissue.model_validate_json(note.read_bytes(MOST_NOTE_MIB)).background_cases) if note else ()
    except ValidationError as error:
        raise explain(str(note), error) from None


def cases_shown(samples: Iterable[Sample]) -> set[str]:
    return set().union(*{sample.tissue_of for sample in samples})
