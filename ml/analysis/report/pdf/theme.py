"""Fonts, colours and layout blocks of the PDF. All text goes through `paragraph`, which escapes it."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from xml.sax.saxutils import escape

from reportlab import rl_config
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Paragraph, Table

from ml.analysis.report.style import BOLD_FONT, REGULAR_FONT

rl_config.useA85 = 0  # ASCII85 encoding of images is slow, and makes them a quarter larger
REGULAR, BOLD = "Trocar", "Trocar-Bold"
pdfmetrics.registerFont(TTFont(REGULAR, str(REGULAR_FONT)))
pdfmetrics.registerFont(TTFont(BOLD, str(BOLD_FONT)))
# Adobe's standard CJK fonts, which PDF viewers supply. The Chinese one has kana and traditional characters too.
CHINESE, JAPANESE, KOREAN = "STSong-Light", "HeiseiKakuGo-W5", "HYGothic-Medium"
for _name in (CHINESE, JAPANESE, KOREAN):
    pdfmetrics.registerFont(UnicodeCIDFont(_name))
CJK_RUN = re.compile(
    "(?P<hangul>[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]+)"
    "|(?P<han>[\u3000-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uffef]+)"
)

MAX_TEXT_LENGTH = 600
MARGIN, FOOT = 42, 54
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - MARGIN - FOOT

# The colours differ in lightness as well as hue, for colour-blind readers and greyscale printers.
INK, MUTED, RULE, PAPER = HexColor("#1b2430"), HexColor("#5b6572"), HexColor("#d9dde3"), HexColor("#f3f5f7")
BLOOD, BLOOD_PALE, BLOOD_FAINT = HexColor("#b3202c"), HexColor("#eab4b6"), HexColor("#fbecec")
SIGHTING, STEEL, STEEL_PALE = HexColor("#e09f3e"), HexColor("#3d6b99"), HexColor("#c3d4e6")
UNMEASURED, CAUTION = HexColor("#cdd2d9"), HexColor("#fdf3dc")

BODY = ParagraphStyle("body", fontName=REGULAR, bulletFontName=REGULAR, fontSize=9.5, leading=13.5, textColor=INK)
LEAD = ParagraphStyle("lead", BODY, fontSize=10.5, leading=15)
SMALL = ParagraphStyle("small", BODY, fontSize=8.5, leading=11.5)
NOTE = ParagraphStyle("note", SMALL, textColor=MUTED)
BULLET = ParagraphStyle("bullet", SMALL, leftIndent=10, spaceAfter=2, bulletText="•")
STRONG = ParagraphStyle("strong", BODY, fontName=BOLD)
TITLE = ParagraphStyle("title", STRONG, fontSize=13, leading=17)
HEADLINE = ParagraphStyle("headline", STRONG, fontSize=22, leading=27, spaceBefore=14, spaceAfter=4)
FIGURE = ParagraphStyle("figure", STRONG, fontSize=15, leading=19)
HEADING = ParagraphStyle("heading", STRONG, fontSize=12, leading=16, spaceBefore=16, spaceAfter=5, keepWithNext=True)
INTRO = ParagraphStyle("intro", NOTE, spaceAfter=6, keepWithNext=True)
COLUMN = ParagraphStyle("column", NOTE, fontSize=7.5, leading=9.5)
NUMBER_COLUMN = ParagraphStyle("number column", COLUMN, alignment=TA_RIGHT)


def single_line(content: str, max_length: int = MAX_TEXT_LENGTH) -> str:
    """Return `content` as one line of at most `max_length` characters, in NFC (macOS uses decomposed accents)."""
    line = re.sub(r"[\x00- ]+", " ", unicodedata.normalize("NFC", content)).strip(" ")
    return line if len(line) <= max_length else line[: max_length - 1] + "…"


def paragraph(
    content: str, style: ParagraphStyle = BODY, lead_in: str = "", max_length: int = MAX_TEXT_LENGTH
) -> Paragraph:
    lead_in = f"{single_line(lead_in)} " if lead_in else ""
    runs = [*font_runs(lead_in, BOLD), *font_runs(single_line(content, max_length), style.fontName)]
    return Paragraph("".join(f'<font name="{font}">{escape(run)}</font>' for run, font in runs), style)


def font_runs(content: str, font: str) -> Iterator[tuple[str, str]]:
    """Split text into runs, each with a font that has its glyphs: `font`, or a CJK font."""
    done = 0
    for match in CJK_RUN.finditer(content):
        yield content[done : match.start()], font
        is_japanese = re.search("[\u3040-\u30ff\uff66-\uff9f]", match[0])
        yield match[0], KOREAN if match["hangul"] else JAPANESE if is_japanese else CHINESE
        done = match.end()
    yield content[done:], font


def layout_table(rows: Sequence[Sequence[Any]], widths: Sequence[float], *style: tuple, repeat: int = 0) -> Table:
    """Return a layout table with no padding or lines, except as set by `style`."""
    everywhere = [("VALIGN", "TOP"), ("FONT", REGULAR, SMALL.fontSize, SMALL.leading), ("TEXTCOLOR", INK)]
    everywhere += [(f"{side}PADDING", 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    base = [(name, (0, 0), (-1, -1), *values) for name, *values in everywhere]
    return Table(rows, widths, style=[*base, *style], repeatRows=repeat, hAlign="LEFT")


def padding(**sides: float) -> list[tuple]:
    return [(f"{side.upper()}PADDING", (0, 0), (-1, -1), points) for side, points in sides.items()]


def data_table(
    headers: Sequence[str], rows: Sequence[Sequence[str]], shares: Sequence[float], text_columns: int
) -> Table:
    """Return a ruled table with the first `text_columns` columns left-aligned and the rest right-aligned."""
    head = [paragraph(name, COLUMN if column < text_columns else NUMBER_COLUMN) for column, name in enumerate(headers)]
    return layout_table(
        [head, *rows],
        [WIDTH * share / sum(shares) for share in shares],
        ("ALIGN", (text_columns, 0), (-1, -1), "RIGHT"),
        ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, MUTED),
        ("LINEBELOW", (0, 1), (-1, -1), 0.3, RULE),
        *padding(top=2, bottom=2),
        repeat=1,
    )


def key_value_table(pairs: Sequence[tuple[str, str]], label_width: float = 120) -> Table:
    rows = [[paragraph(label, NOTE), paragraph(value, SMALL)] for label, value in pairs]
    rule = ("LINEBELOW", (0, 0), (-1, -1), 0.3, RULE)
    return layout_table(rows, [label_width, WIDTH - label_width], rule, *padding(top=2.5, bottom=2.5))


def stat_tiles(figures: Sequence[tuple[str, str]]) -> Table:
    """Return a row of large numbers, each with a caption below."""
    return layout_table(
        [[[paragraph(figure, FIGURE), paragraph(caption, NOTE)] for figure, caption in figures]],
        [WIDTH / len(figures)] * len(figures),
        ("BACKGROUND", (0, 0), (-1, -1), PAPER),
        ("LINEAFTER", (0, 0), (-2, -1), 3, HexColor("#ffffff")),
        *padding(left=10, right=4, top=6, bottom=7),
    )


class Drawing(Flowable):
    """A flowable drawn by the `paint` callback, with the origin at its lower left corner."""

    def __init__(self, width: float, height: float, paint: Callable[[Canvas], None]) -> None:
        super().__init__()
        self.width, self.height, self._paint = width, height, paint

    def draw(self) -> None:
        self._paint(self.canv)
