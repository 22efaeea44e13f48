"""The real cases that gave a synthetic dataset its backgrounds. A model trained on it has seen those cases."""

from collections.abc import Iterable

from pydantic import BaseModel, ValidationError

from ml.datasets.documents import FailFastList
from ml.datasets.sample import Sample
from ml.datasets.tree import File
from ml.errors import to_bad_input

METADATA_FILE = "synthetic.json"
MAX_METADATA_MIB = 16


class Provenance(BaseModel):
    background_cases: FailFastList[str] = []


def read_background_cases(file: File | None) -> tuple[str, ...]:
    """Return the background cases listed in a synthetic.json file, or none if there is no file."""
    try:
        return tuple(Provenance.model_validate_json(file.read_bytes(MAX_METADATA_MIB)).background_cases) if file else ()
    except ValidationError as error:
        raise to_bad_input(str(file), error) from None


def background_cases_of(samples: Iterable[Sample]) -> set[str]:
    """Return the real cases whose tissue appears as background in the synthetic samples."""
    return set().union(*{sample.background_cases for sample in samples})
