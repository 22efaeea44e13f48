"""Loading of recipes: built-in or user-written TOML files that a pydantic model validates."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from ml.errors import BadInput, to_bad_input

MAX_CHARACTERS = 2**16

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Recipes(Generic[Model]):
    model: type[Model]
    folder: Path  # holds the built-in recipes

    def parse(self, text: str, label: str) -> Model:
        """Validate a recipe's TOML text. `label` names the recipe in error messages."""
        if len(text) > MAX_CHARACTERS:
            raise BadInput(f"{label}: a recipe is at most {MAX_CHARACTERS} characters long")
        try:
            return self.model.model_validate(self._parse_settings(text, label))
        except ValidationError as error:
            raise to_bad_input(label, error) from None
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{label}: not valid TOML: {error}") from None

    def _parse_settings(self, text: str, label: str) -> dict[str, Any]:
        """Parse TOML and apply `extends`. It takes only built-in recipes, so uploads cannot read server files."""
        settings = tomllib.loads(text)
        if (base := settings.pop("extends", None)) is None:
            return settings
        if base not in list(shipped := self.shipped()):
            raise BadInput(f"{label}: extends: give one of {', '.join(shipped)}")
        return _merge_settings(self._parse_settings(shipped[base], label), settings)

    def shipped(self) -> dict[str, str]:
        """Return the text of each built-in recipe, by name."""
        return {path.stem: path.read_text("utf-8") for path in sorted(self.folder.glob("*.toml"))}

    def load(self, name_or_path: str | Path) -> Model:
        """Load a built-in recipe by name, or a recipe file by path."""
        shipped, path = self.shipped(), Path(name_or_path)
        if str(name_or_path) in shipped:
            return self.parse(shipped[str(name_or_path)], path.name)
        if not path.is_file():
            raise BadInput(f"{name_or_path}: no such file, nor one of the recipes {', '.join(shipped)}")
        try:
            with path.open(encoding="utf-8-sig") as file:
                return self.parse(file.read(MAX_CHARACTERS + 1), path.name)
        except UnicodeDecodeError:
            raise BadInput(f"{path.name}: not UTF-8 text: save the recipe as UTF-8") from None


def _merge_settings(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base` updated with `changes`. Sections merge, but nested tables are replaced so they can be emptied."""
    sections = (key for key in changes if isinstance(base.get(key), dict) and isinstance(changes[key], dict))
    return base | changes | {key: base[key] | changes[key] for key in sections}
