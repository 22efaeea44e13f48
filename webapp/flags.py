"""`ml` names a choice by its command-line flag. The site names it as its forms do."""

import re

IN_WORDS = {
    r"--bench": "tick “The frames are from a bench”",
    r"--cases (\w+)": r"the option “Cases are told apart by \1”",
    r"--class (\w+)": r"the option “Unnamed masks show \1”",
    r"--exclude it\b": "leave it out",
    r"--exclude": "the option “Leave out”",
    r"--exif (\w+)": r"the option “EXIF orientation was \1”",
    r"--format": "the format",
    r"--label": "the label rule",
    r"--resplit": "the option “Disregard its own splits”",
    r"--unmarked (\w+)": r"the option “A frame with no mask is \1”",
}


def unflagged(message: str) -> str:
    for flag, words in IN_WORDS.items():
        message = re.sub(rf"(?<=[ (]){flag}\b", words, message)  # and not within a file's name
    return message
