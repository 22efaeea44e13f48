"""The instruments that the renderer knows."""

from typing import Literal, get_args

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
