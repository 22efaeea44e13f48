"""Removes the identifiers that labelling tools put before file names, which would make each frame its own case."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A UUID, a hash or a timestamp, or a longer random key. Label Studio writes both `HASH-` and `HASH__`.
RANDOM_PREFIX = re.compile(rf"({UUID}|[0-9a-f]{{8,}}|(?=[a-z]*\d)[0-9a-z]{{20,}})[ ._-]+(?=.)", re.IGNORECASE)
# A running number, a database id or a short hash. Before `__`, it is the case that the user stated.
SHORT_PREFIX = re.compile(r"(\d+|[0-9a-f]{6,7})(?!__)[ ._-]+(?=.)", re.IGNORECASE)
MIN_UNIQUE_SHARE = 0.8
MAX_PREFIXES = 3  # each pass through a tool adds one


def original_stems(paths: Sequence[str], has_case_name: Callable[[str], bool]) -> list[str]:
    """Return each path's stem without a labelling tool's per-file prefix, which would make each frame a case."""
    stems = [PurePosixPath(path).stem for path in paths]
    folders = [path.rpartition("/")[0] for path in paths]
    for _ in range(MAX_PREFIXES):
        matches = {n: match for n, stem in enumerate(stems) if (match := _match_tool_prefix(stem, has_case_name))}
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


def _match_tool_prefix(stem: str, has_case_name: Callable[[str], bool]) -> re.Match[str] | None:
    """Match a prefix that a labelling tool may have added. A short one counts only if a case name follows it."""
    if match := RANDOM_PREFIX.match(stem):
        return match
    match = SHORT_PREFIX.match(stem)
    return match if match and has_case_name(stem[match.end() :]) else None
