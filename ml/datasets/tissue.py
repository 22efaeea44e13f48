"""A synthetic frame shows the tissue of real cases, so a model that trains on it has seen them."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ml.datasets.sample import Sample
from ml.errors import explain

NOTE = "synthetic.json"


class Tissue(BaseModel):
    background_cases: list[str] = []


def read_tissue(images: Path) -> tuple[str, ...]:
    """The cases that the note beside this folder of synthetic images names."""
    try:
        return tuple(Tissue.model_validate_json((images.parent / NOTE).read_bytes()).background_cases)
    except FileNotFoundError:
        return ()
    except ValidationError as error:
        raise explain(NOTE, error) from None


def cases_shown(samples: Iterable[Sample]) -> set[str]:
    return set().union(*{sample.tissue_of for sample in samples})
