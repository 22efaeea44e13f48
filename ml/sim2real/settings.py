"""Render settings and instrument kinds, shared by the command line and the API."""

from typing import Literal, get_args

from pydantic import Field

from ml.segment.card import Strict

Kind = Literal[
    "grasper",
    "scissors",
    "hook",
    "suction",
    "clip-applier",
    "sealer",
    "stapler",
    "robotic-needle-driver",
    "robotic-forceps",
    "robotic-scissors",
]
KINDS: tuple[Kind, ...] = get_args(Kind)


class RenderSettings(Strict):
    count: int = Field(default=2500, ge=1, le=100_000)
    width: int = Field(default=448, ge=128, le=1920)
    height: int = Field(default=256, ge=128, le=1080)
    seed: int = Field(default=0, ge=0, lt=2**32)
    instruments: tuple[Kind, ...] = Field(default=KINDS, description="Which of the built-in instruments to draw.")


class VideoSettings(Strict):
    seconds: float = Field(default=12, ge=1, le=120)
    width: int = Field(default=960, ge=128, le=1920, multiple_of=2)
    height: int = Field(default=540, ge=128, le=1080, multiple_of=2)
    seed: int = Field(default=0, ge=0, lt=2**32)
