"""What a set's label names mean to Trocar."""

import re
from collections.abc import Iterable, Mapping

from ml.classes import CLASSES, ClassName
from ml.datasets.options import DatasetOptions, Target
from ml.datasets.tree import fold
from ml.errors import BadInput

WHOLE_NAMES: dict[Target, str] = {
    "blood": "blood, bleed, bleeding, active bleeding, blood pool, clot, blood clot, haemorrhage, hemorrhage",
    "background": "bg, blood vessel",
    "ignore": "ignore, ignored, void, unknown",
}
LAST_WORDS: dict[Target, str] = {
    "instrument": "instrument, tool, grasper, forcep, scissor, hook, electrocautery, bipolar, clipper, applier, "
    "irrigator, suction, trocar, retractor, stapler, sealer, dissector, driver, shaft, wrist, clasper, jaw",
    "background": "background, tissue, wall, liver, gallbladder, fat, duct, artery, vein, ligament, plate, triangle, "
    "tract, intestine, colon, stomach, spleen, pancrea, kidney, parenchyma, ureter, uteru, ovary",
}
DOUBTFUL = re.compile(r"\b(no|non|not|without)\b|bl(oo|ee)d|clot|ha?em")  # "no tool", "bleeding artery"
CHOICES = "instrument, blood, background or ignore"
REST = "*"


def plain(name: str) -> str:
    return " ".join(fold(name).replace("_", " ").replace("-", " ").split())


def usual_meaning(name: str) -> Target | None:
    """Only for names that leave no doubt. Plurals and a trailing number do not count."""
    words = plain(name).rstrip("0123456789 ").removesuffix("s")
    for target, names in WHOLE_NAMES.items():
        if words in names.split(", "):
            return target
    for target, names in LAST_WORDS.items():
        if words.rpartition(" ")[2] in names.split(", ") and not DOUBTFUL.search(words):
            return target
    return None


def classes_among(targets: Iterable[Target | None]) -> tuple[ClassName, ...]:
    targets = set(targets)
    return tuple(name for name in CLASSES if name in targets)


def listing(names: Iterable[object], most: int = 20) -> str:
    names = list(names)
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


class Meanings:
    """Applies the user's rules, then the usual meanings, and keeps what it decided for the report."""

    def __init__(self, options: DatasetOptions) -> None:
        self._rules = {plain(label): target for label, target in options.labels.items()}
        self._mask_class = options.mask_class
        self.decided: dict[str, Target] = {}

    def of(self, name: str, default: Target | None = None) -> Target | None:
        return self._rules.get(plain(name)) or default or usual_meaning(name)

    def resolve(
        self, names: Iterable[str], source: object, defaults: Mapping[str, Target] | None = None
    ) -> dict[str, Target]:
        """The meaning of every name, or a message that asks for those in doubt."""
        known = {name: self.of(name, (defaults or {}).get(name)) for name in names}
        doubtful = [name for name, target in known.items() if not target]
        rest: Target | None = self._rules.get(REST)
        alone = len(doubtful) == 1 and not classes_among(known.values())
        if alone:
            rest = rest or self._mask_class
        targets = {name: target for name, meaning in known.items() if (target := meaning or rest)}
        if len(targets) < len(known):
            raise BadInput(
                f"{source}: say what these labels mean: {listing(map(repr, doubtful))}. "
                + ("Give --class instrument or --class blood, or " if alone else "Give ")
                + f"--label {doubtful[0] + '=MEANING'!r} with {CHOICES}; --label '*=background' covers all the others"
            )
        self.decided |= {name.strip(): target for name, target in targets.items()}
        return targets
