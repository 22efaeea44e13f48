"""Inference of each frame's split, case and source from its path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePosixPath
from posixpath import commonpath
from unicodedata import normalize

from ml.datasets.frames import Frame
from ml.datasets.options import DatasetOptions
from ml.datasets.sample import Split
from ml.datasets.tree import caseless_key

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A UUID, a hash or a timestamp, or a longer random key. Label Studio writes both `HASH-` and `HASH__`.
RANDOM_PREFIX = re.compile(rf"({UUID}|[0-9a-f]{{8,}}|(?=[a-z]*\d)[0-9a-z]{{20,}})[ ._-]+(?=.)", re.IGNORECASE)
# A running number, a database id or a short hash. Before `__`, it is the case that the user stated.
SHORT_PREFIX = re.compile(r"(\d+|[0-9a-f]{6,7})(?!__)[ ._-]+(?=.)", re.IGNORECASE)
MIN_UNIQUE_SHARE = 0.8
MAX_PREFIXES = 3  # each pass through a tool adds one


def original_stems(paths: Sequence[str]) -> list[str]:
    """Return each path's stem without a labelling tool's per-file prefix, which would make each frame a case."""
    stems = [PurePosixPath(path).stem for path in paths]
    folders = [path.rpartition("/")[0] for path in paths]
    for _ in range(MAX_PREFIXES):
        matches = {n: match for n, stem in enumerate(stems) if (match := _match_tool_prefix(stem))}
        uses = Counter(match[1] for match in matches.values())
        by_folder = defaultdict(list)
        for n in matches:
            by_folder[folders[n]].append(n)
        for members in by_folder.values():
            # The frames of an operation share its id or date, whereas a tool's prefixes hardly ever repeat.
            if sum(uses[matches[n][1]] == 1 for n in members) >= MIN_UNIQUE_SHARE * len(members):
                for n in members:
                    stems[n] = stems[n][matches[n].end() :]
    return stems


def _match_tool_prefix(stem: str) -> re.Match[str] | None:
    """Match a prefix that a labelling tool may have added. A short one counts only if a case name follows it."""
    if match := RANDOM_PREFIX.match(stem):
        return match
    match = SHORT_PREFIX.match(stem)
    rest = stem[match.end() :] if match else ""
    return match if "__" in rest or _case_in_name(rest) else None


SPLIT_WORDS: dict[Split, str] = {"train": "train(ing)?", "val": "val(id(ation)?)?", "test": "test(ing)?"}
LAYOUT_WORD = re.compile(r"(jpeg)?images?|imgs?|frames?|data(set)?|set|default|left|raw", re.IGNORECASE)
ROBOFLOW_TAIL = re.compile(r"(_[a-z]{3,4})?\.rf\.\w+$", re.IGNORECASE)
FRAME_NUMBER = re.compile(r"(^|[ ._-])(frame|image|img)[ ._-]?\d.*|(^|[ ._-])f?\d+$", re.IGNORECASE)


def _split_into_words(name: str) -> list[str]:
    return re.split(r"[ ._-]+", name)


def _parse_split(word: str) -> Split | None:
    """Return the split that a word such as `valid` or `train2017` stands for, or None."""
    return next((split for split, rule in SPLIT_WORDS.items() if re.fullmatch(rf"{rule}(20\d\d)?", word.lower())), None)


def split_from_names(names: Iterable[str]) -> Split | None:
    """Return the split in the last name that mentions exactly one, such as `valid` or `instances_test`."""
    for name in reversed(list(names)):
        if len(splits := set(filter(None, map(_parse_split, _split_into_words(name))))) == 1:
            return splits.pop()
    return None


def _is_generic(folder: str) -> bool:
    """Return whether a folder name has only generic words, such as `images` or `train`, and so names no case."""
    return all(LAYOUT_WORD.fullmatch(word) or _parse_split(word) for word in _split_into_words(folder))


def _case_in_name(stem: str) -> str:
    """Return the part of a file name before the frame number: `video12` in `video12_frame_0340`."""
    stem = ROBOFLOW_TAIL.sub("", stem)
    number = FRAME_NUMBER.search(stem)
    prefix = stem[: number.start()].rstrip(" ._-") if number else ""
    return "" if _is_generic(prefix) else prefix


def source_folders(frame: Frame) -> tuple[str, ...]:
    """Return the folders that identify the frame's source, without splits and generic names such as `images`."""
    return tuple(name for name in frame.image.folder if not _is_generic(name))


def infer_cases_and_splits(
    frames: Sequence[Frame], set_name: str, options: DatasetOptions
) -> list[tuple[str, str, Split | None]]:
    """Return each frame's case, source and split. If unsure, prefer larger cases, so that splits do not leak."""
    paths = {frame.image.name.rpartition("/")[0] for frame in frames}
    named_folders = {path: [name for name in path.split("/") if name and not _is_generic(name)] for path in paths}
    splits = {path: split_from_names(path.split("/")) or _parse_split(set_name) for path in paths}
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*named_folders.values(), strict=False))))
    # Zipping a dataset puts one folder around all its splits. That folder is not a case.
    is_split = len({frame.split or splits[frame.image.name.rpartition("/")[0]] for frame in frames}) > 1
    around = commonpath(list(paths)).split("/") if is_split else []
    placed = []
    spellings: dict[str, str] = {}  # cases are matched by name, so each gets one spelling
    for frame, stem in zip(frames, original_stems([frame.image.name for frame in frames]), strict=True):
        path = frame.image.name.rpartition("/")[0]
        folders, split = named_folders[path], frame.split or splits[path]
        stated = stem.partition("__")[0] if "__" in stem else ""
        innermost, first_to_differ = "".join(folders[-1:]), "".join(folders[shared : shared + 1])
        unwrapped = f"{innermost} {split}" if split and innermost and innermost in around else innermost
        case = {
            None: stated or frame.case or first_to_differ or _case_in_name(stem) or unwrapped,
            "name": stated or _case_in_name(stem),
            "folder": innermost,
            "frame": frame.image.name.rpartition(".")[0],
        }[options.cases]
        case = case or (f"{set_name} {split}" if split and not _parse_split(set_name) else set_name)
        case = spellings.setdefault(caseless_key(case), normalize("NFC", case))  # macOS decomposes accented letters
        folded = [*map(caseless_key, folders), caseless_key(case)]
        source = "".join(folders[: folded.index(caseless_key(case))][-1:])  # the folder directly above the case's
        placed.append((case, source, None if options.resplit else split))
    return placed
