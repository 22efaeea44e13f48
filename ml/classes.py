"""The classes that Trocar segments."""

from typing import Literal, get_args

ClassName = Literal["instrument", "blood"]
CLASSES: tuple[ClassName, ...] = get_args(ClassName)
