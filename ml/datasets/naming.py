"""Works out each frame's split, case and source from its path."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from posixpath import commonpath
from unicodedata import normalize

from ml.datasets.frames import Frame
from ml.datasets.options import DatasetOptions
from ml.datasets.prefixes import original_stems
from ml.datasets.sample import Split
from ml.datasets.tree import fold

SPLIT_WORDS: dict[Split, str] = {"train": "train(ing)?", "val": "val(id(ation)?)?", "test": "test(ing)?"}
LAYOUT_WORD = re.compile(r"(jpeg)?images?|imgs?|frames?|data(set)?|set|default|left|raw", re.IGNORECASE)
ROBOFLOW_TAIL = re.compile(r"(_[a-z]{3,4})?\.rf\.\w+$", re.IGNORECASE)
FRAME_NUMBER = re.compile(r"(^|[ ._-])(frame|image|img)[ ._-]?\d.*|(^|[ ._-])f?\d+$", re.IGNORECASE)


def _words(name: str) -> list[str]:
    return re.split(r"[ ._-]+", name)


def _split_word(word: str) -> Split | None:
    return next((split for split, rule in SPLIT_WORDS.items() if re.fullmatch(rf"{rule}(20\d\d)?", word.lower())), None)


def split_named(names: Iterable[str]) -> Split | None:
    """The split that the last such name gives, as `valid`, `train2017` and `instances_test` do."""
    for name in reversed(list(names)):
        if len(splits := set(filter(None, map(_split_word, _words(name))))) == 1:
            return splits.pop()
    return None


def _is_layout(folder: str) -> bool:
    return all(LAYOUT_WORD.fullmatch(word) or _split_word(word) for word in _words(folder))


def _case_in_name(stem: str) -> str:
    """What stands before the frame's number: `video12` in `video12_frame_0340`."""
    stem = ROBOFLOW_TAIL.sub("", stem)
    number = FRAME_NUMBER.search(stem)
    prefix = stem[: number.start()].rstrip(" ._-") if number else ""
    return "" if _is_layout(prefix) else prefix


def _names_a_case(stem: str) -> bool:
    return "__" in stem or bool(_case_in_name(stem))


def part_of(frame: Frame) -> tuple[str, ...]:
    """Return the folders that set the frame's part of a set apart, leaving aside splits and names such as `images`."""
    return tuple(name for name in frame.image.folder if not _is_layout(name))


def place(frames: Sequence[Frame], set_name: str, options: DatasetOptions) -> list[tuple[str, str, Split | None]]:
    """The case, source and split of each frame. In doubt, cases err on the large side, which keeps splits honest."""
    paths = {frame.image.name.rpartition("/")[0] for frame in frames}
    own = {path: [name for name in path.split("/") if name and not _is_layout(name)] for path in paths}
    splits = {path: split_named(path.split("/")) or _split_word(set_name) for path in paths}
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*own.values(), strict=False))))
    # Zipping a set puts a folder around all its splits, which does not make them one operation.
    is_split = len({frame.split or splits[frame.image.name.rpartition("/")[0]] for frame in frames}) > 1
    around = commonpath(list(paths)).split("/") if is_split else []
    placed = []
    spellings: dict[str, str] = {}  # cases are matched by name, so each keeps one
    for frame, stem in zip(frames, original_stems([frame.image.name for frame in frames], _names_a_case), strict=True):
        path = frame.image.name.rpartition("/")[0]
        folders, split = own[path], frame.split or splits[path]
        stated = stem.partition("__")[0] if "__" in stem else ""
        innermost, first_to_differ = "".join(folders[-1:]), "".join(folders[shared : shared + 1])
        unwrapped = f"{innermost} {split}" if split and innermost and innermost in around else innermost
        case = {
            None: stated or frame.case or first_to_differ or _case_in_name(stem) or unwrapped,
            "name": stated or _case_in_name(stem),
            "folder": innermost,
            "frame": frame.image.name.rpartition(".")[0],
        }[options.cases]
        case = case or (f"{set_name} {split}" if split and not _split_word(set_name) else set_name)
        case = spellings.setdefault(fold(case), normalize("NFC", case))  # macOS spells accented letters in two parts
        placed.append((case, _source(folders, case), None if options.resplit else split))
    return placed


def _source(folders: list[str], case: str) -> str:
    """The innermost folder above the case's own."""
    return "".join(list(takewhile(lambda folder: fold(folder) != fold(case), folders))[-1:])
