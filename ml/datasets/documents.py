"""JSON and YAML loading, with size limits and readable error messages."""

import json
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import Field, TypeAdapter, ValidationError

from ml.datasets.tree import File
from ml.errors import BadInput

T = TypeVar("T")
FailFastList = Annotated[list[T], Field(fail_fast=True)]  # by default pydantic keeps an error for every bad item

MAX_NODES = 10_000_000  # each takes about 100 bytes once parsed, but almost nothing in a zip


def read_structured(file: File, max_mib: int, openers: bytes) -> bytes:
    """Return the file's bytes. Raise BadInput if too many of them are `openers`, which start a list, object or tag."""
    content = file.read_bytes(max_mib)
    if sum(map(content.count, openers)) > MAX_NODES:
        raise BadInput(f"{file}: holds more than {MAX_NODES:,} objects, lists or tags: split it into several files")
    return content


def load_json(file: File, max_mib: int) -> Any:
    try:
        return json.loads(read_structured(file, max_mib, b"{["))
    except UnicodeDecodeError:
        raise BadInput(f"{file}: not UTF-8 text: save it as UTF-8") from None
    except ValueError as error:
        raise BadInput(f"{file}: not valid JSON: {error}") from None
    except RecursionError:
        raise BadInput(f"{file}: nested too deeply") from None


def load_yaml(file: File) -> Any:
    """Parse a YAML file with all values as strings, so that a label called `no` or `1` keeps its name."""
    try:
        return yaml.load(file.read_bytes(1), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{file}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise BadInput(f"{file}: not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise BadInput(f"{file}: nested too deeply") from None


def validate_content(schema: TypeAdapter[T], content: Any, file: File) -> T:
    """Validate a file's parsed content. Report only the first error, since large files repeat it in every entry."""
    try:
        return schema.validate_python(content)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        location = ".".join(str(step) for step in first["loc"] if "[" not in str(step))
        raise BadInput(": ".join(filter(None, [file.name, location, first["msg"]]))) from None
