"""Fonts, colours and number formats shared by the overlay and the PDF."""

import fontpkg_fira_sans

from ml.classes import ClassName

REGULAR_FONT = fontpkg_fira_sans.ROOT / "files/FiraSans-Regular.ttf"
BOLD_FONT = fontpkg_fira_sans.ROOT / "files/FiraSans-SemiBold.ttf"

# Mask colours, as RGB. Blue and yellow suit red-green colour blindness, and tissue is never blue.
Colour = tuple[int, int, int]
BLOOD_COLOUR: Colour = (40, 205, 255)
INSTRUMENT_COLOUR: Colour = (250, 230, 50)
MASK_COLOURS: dict[ClassName, Colour] = {"blood": BLOOD_COLOUR, "instrument": INSTRUMENT_COLOUR}  # in drawing order


def format_time(seconds: float, tenths: bool = False) -> str:
    """Format a time as a video player does: 2:05, or 1:02:05."""
    whole, tenth = divmod(int(seconds * 10 + 1e-6), 10)
    hours, minutes = divmod(whole // 60, 60)
    text = f"{hours}:{minutes:02}:{whole % 60:02}" if hours else f"{minutes}:{whole % 60:02}"
    return f"{text}.{tenth}" if tenths else text


def format_percent(share: float) -> str:
    if share <= 0:
        return "0\u00a0%"
    if share < 0.0005:
        return "<\u00a00.1\u00a0%"
    return f"{share * 100:.{1 if share < 0.0995 else 0}f}\u00a0%"


def occupancy_axis_max(share: float) -> float:
    """Return the maximum of an occupancy axis. It is at least 5 %, so that specks do not look like a bleed."""
    return next(top for top in (0.05, 0.1, 0.2, 0.5, 1.0) if min(share, 1) <= top)
