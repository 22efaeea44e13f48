"""Mapping of a dataset's label names to Trocar's classes."""

import re
from collections.abc import Iterable, Mapping

from ml.classes import CLASSES, ClassName
from ml.datasets.options import DatasetOptions, Target
from ml.datasets.tree import caseless_key
from ml.errors import BadInput, Option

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
AMBIGUOUS = re.compile(r"\b(no|non|not|without)\b|bl(oo|ee)d|clot|ha?em")  # "no tool", "bleeding artery"
CLASS_OPTIONS = (Option("class", "instrument"), " or ", Option("class", "blood"))
CHOICES = "instrument, blood, background or ignore"
WILDCARD = "*"


def normalise_label(name: str) -> str:
    """Normalise a label name for comparison: fold its case, and turn separators into single spaces."""
    return " ".join(caseless_key(name).replace("_", " ").replace("-", " ").split())


def default_target(name: str) -> Target | None:
    """Return the target of a well-known, unambiguous label name, or None. Ignores plurals and trailing numbers."""
    words = normalise_label(name).rstrip("0123456789 ").removesuffix("s")
    for target, names in WHOLE_NAMES.items():
        if words in names.split(", "):
            return target
    for target, names in LAST_WORDS.items():
        if words.rpartition(" ")[2] in names.split(", ") and not AMBIGUOUS.search(words):
            return target
    return None


def classes_among(targets: Iterable[Target | None]) -> tuple[ClassName, ...]:
    """Return the targets that are classes (not `background` or `ignore`), in the standard order."""
    targets = set(targets)
    return tuple(name for name in CLASSES if name in targets)


def format_list(names: Iterable[object], limit: int = 20) -> str:
    """Join names with commas, ending in "and N more" after `limit` names."""
    names = list(names)
    return ", ".join(map(str, names[:limit])) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


class LabelMapper:
    """Maps label names to targets by the user's rules, then by well-known names. Records the result for the report."""

    def __init__(self, options: DatasetOptions) -> None:
        self._rules = {normalise_label(label): target for label, target in options.labels.items()}
        self._mask_class = options.mask_class
        self.resolved: dict[str, Target] = {}

    def target_of(self, name: str, default: Target | None = None) -> Target | None:
        """Return a label's target from the user's rules, `default` or the well-known names, or None if it has none."""
        return self._rules.get(normalise_label(name)) or default or default_target(name)

    def resolve(
        self, names: Iterable[str], source: object, defaults: Mapping[str, Target] | None = None
    ) -> dict[str, Target]:
        """Return the target of every name. Raise BadInput that asks about any ambiguous names."""
        known = {name: self.target_of(name, (defaults or {}).get(name)) for name in names}
        ambiguous = [name for name, target in known.items() if not target]
        rest: Target | None = self._rules.get(WILDCARD)
        alone = len(ambiguous) == 1 and not classes_among(known.values())
        if alone:
            rest = rest or self._mask_class
        targets = {name: target for name, meaning in known.items() if (target := meaning or rest)}
        if len(targets) < len(known):
            raise BadInput(
                f"{source}: say what these labels mean: {format_list(map(repr, ambiguous))}. Give ",
                *((*CLASS_OPTIONS, ", or ") if alone else ()),
                Option("label", repr(f"{ambiguous[0]}=MEANING")),
                f" with {CHOICES}; ",
                Option("label", "'*=background'"),
                " covers all the others",
            )
        self.resolved |= {name.strip(): target for name, target in targets.items()}
        return targets
