"""Aligns labels with images that have an EXIF orientation, which some labelling tools apply and others ignore."""

from ml.datasets.frames import Frame
from ml.datasets.images import apply_orientation, size_and_orientation, turned_size
from ml.datasets.options import ExifUse
from ml.datasets.sample import Labels
from ml.errors import BadInput, Option
from ml.view import Size


def upright_labels(frame: Frame, default: ExifUse | None) -> Labels:
    """Return the frame's labels, aligned with its image as displayed.

    Some labelling tools apply EXIF orientation and others ignore it. `default` says which, for labels that fit either
    way. Without a default, such labels raise BadInput.
    """
    displayed, orientation = size_and_orientation(frame.image.path, frame.image.name)
    if orientation == 1:
        return frame.draw(displayed)
    stored = turned_size(displayed, orientation)
    use = _infer_exif_use(frame, displayed, stored) or default
    if use == "ignored":
        return {name: apply_orientation(plane, orientation) for name, plane in frame.draw(stored).items()}
    labels = frame.draw(displayed)
    if not use and any(plane.any() for plane in labels.values()):
        raise BadInput(
            f"{frame.image}: its EXIF orientation turns or mirrors it, and its labels fit either way. If the labelling "
            "tool showed it as a photo viewer does, give ",
            Option("exif", "applied"),
            "; otherwise give ",
            Option("exif", "ignored"),
        )
    return labels


def _infer_exif_use(frame: Frame, displayed: Size, stored: Size) -> ExifUse | None:
    """Infer from sizes and tags whether the labelling tool applied the EXIF orientation. Return None if unclear."""
    size = frame.size
    if frame.mask:
        size, orientation = size_and_orientation(frame.mask.path, frame.mask.name)
        if orientation != 1:  # the mask's own tag is applied when it is read
            return "applied"
    if size and displayed != stored:
        return "ignored" if size == stored else "applied"
    return None
