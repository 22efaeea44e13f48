"""The look that the overlay and the PDF share."""

import fontpkg_fira_sans

from ml.classes import ClassName

REGULAR_FONT = fontpkg_fira_sans.ROOT / "files/FiraSans-Regular.ttf"
BOLD_FONT = fontpkg_fira_sans.ROOT / "files/FiraSans-SemiBold.ttf"

# Marks on a picture, as RGB. Blue against yellow survives red-green colour blindness, and tissue is never blue.
Colour = tuple[int, int, int]
BLOOD_MARK: Colour = (40, 205, 255)
INSTRUMENT_MARK: Colour = (250, 230, 50)
MARKS: dict[ClassName, Colour] = {"blood": BLOOD_MARK, "instrument": INSTRUMENT_MARK}  # a later one covers an earlier


def clock(seconds: float, tenths: bool = False) -> str:
    """A moment as a video player shows it: 2:05, or 1:02:05."""
    whole, tenth = divmod(int(seconds * 10 + 1e-6), 10)
    hours, minutes = divmod(whole // 60, 60)
    text = f"{hours}:{minutes:02}:{whole % 60:02}" if hours else f"{minutes}:{whole % 60:02}"
    return f"{text}.{tenth}" if tenths else text


def percent(share: float) -> str:
    if share <= 0:
        return "0\u00a0%"
    if share < 0.0005:
        return "<\u00a00.1\u00a0%"
    return f"{share * 100:.{1 if share < 0.0995 else 0}f}\u00a0%"


def ceiling(share: float) -> float:
    """The top of an axis of occupancy. It never goes below 5 %, so that specks do not look like a bleed."""
    return next(top for top in (0.05, 0.1, 0.2, 0.5, 1.0) if min(share, 1) <= top)
