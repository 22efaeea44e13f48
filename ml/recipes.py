"""Reads recipes: TOML files, shipped or the user's own, that a pydantic model checks."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from ml.errors import BadInput, explain

MOST_CHARACTERS = 2**16

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Recipes(Generic[Model]):
    model: type[Model]
    folder: Path  # of those that come with Trocar

    def parse(self, text: str, label: str) -> Model:
        if len(text) > MOST_CHARACTERS:
            raise BadInput(f"{label}: a recipe is at most {MOST_CHARACTERS} characters long")
        try:
            return self.model.model_validate(self._settings(text, label))
        except ValidationError as error:
            raise explain(label, error) from None
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{label}: not valid TOML: {error}") from None

    def _settings(self, text: str, label: str) -> dict[str, Any]:
        """Only a shipped recipe can be extended, so that one sent to the site never names a file there."""
        settings = tomllib.loads(text)
        if (base := settings.pop("extends", None)) is None:
            return settings
        if base not in list(shipped := self.shipped()):
            raise BadInput(f"{label}: extends: give one of {', '.join(shipped)}")
        return _overlaid(self._settings(shipped[base], label), settings)

    def shipped(self) -> dict[str, str]:
        """The text of each recipe that comes with Trocar, by name."""
        return {path.stem: path.read_text("utf-8") for path in sorted(self.folder.glob("*.toml"))}

    def load(self, name_or_path: str | Path) -> Model:
        shipped, path = self.shipped(), Path(name_or_path)
        if str(name_or_path) in shipped:
            return self.parse(shipped[str(name_or_path)], path.name)
        if not path.is_file():
            raise BadInput(f"{name_or_path}: no such file, nor one of the recipes {', '.join(shipped)}")
        try:
            with path.open(encoding="utf-8-sig") as file:
                return self.parse(file.read(MOST_CHARACTERS + 1), path.name)
        except UnicodeDecodeError:
            raise BadInput(f"{path.name}: a recipe is saved as UTF-8 text, and this is not") from None


def _overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Sections are merged. A table within one is replaced whole, or it could never be emptied."""
    sections = (key for key in changes if isinstance(base.get(key), dict) and isinstance(changes[key], dict))
    return base | changes | {key: base[key] | changes[key] for key in sections}
