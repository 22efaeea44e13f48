"""The labels that the site's forms give to dataset options, for use in error messages and warnings."""

from ml.errors import Option

LABELS = {
    "bench": "The frames are from a bench",
    "cases": "Group frames into cases by {}",
    "class": "Unnamed masks show {}",
    "exclude": "Leave out",
    "exif": "EXIF orientation was {}",
    "format": "Format: {}",
    "label": "Label rules: {}",
    "resplit": "Ignore its own splits",
    "unmarked": "A frame with no mask is {}",
}


def label_option(option: Option) -> str:
    """Return a dataset option's name as the site's messages show it."""
    return f"the option “{LABELS[option.name].format(option.value)}”"
