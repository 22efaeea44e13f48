"""Type, colours and the blocks that pages are made of. All text goes through `text`, which escapes it."""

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

rl_config.useA85 = 0  # its ASCII encoding of pictures is slow, and makes them a quarter larger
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

MOST_LETTERS = 600
MARGIN, FOOT = 42, 54
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - MARGIN - FOOT

# They differ in lightness as well as in hue, so they survive colour blindness and a grey printer.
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


def plain(words: str, most: int = MOST_LETTERS) -> str:
    """One line of at most `most` letters. Accents are joined to their letters, since macOS types them apart."""
    line = " ".join(
        filter(None, unicodedata.normalize("NFC", words).translate(dict.fromkeys(range(32), " ")).split(" "))
    )
    return line if len(line) <= most else line[: most - 1] + "…"


def text(words: str, style: ParagraphStyle = BODY, lead_in: str = "", most: int = MOST_LETTERS) -> Paragraph:
    runs = [*font_runs(f"{plain(lead_in)} " if lead_in else "", BOLD), *font_runs(plain(words, most), style.fontName)]
    return Paragraph("".join(f'<font name="{font}">{escape(run)}</font>' for run, font in runs), style)


def font_runs(words: str, font: str) -> Iterator[tuple[str, str]]:
    """Split text into runs, each with a font that has its letters: `font`, or one for Chinese, Japanese or Korean."""
    done = 0
    for match in CJK_RUN.finditer(words):
        yield words[done : match.start()], font
        is_japanese = re.search("[\u3040-\u30ff\uff66-\uff9f]", match[0])
        yield match[0], KOREAN if match["hangul"] else JAPANESE if is_japanese else CHINESE
        done = match.end()
    yield words[done:], font


def grid(rows: Sequence[Sequence[Any]], widths: Sequence[float], *style: tuple, repeat: int = 0) -> Table:
    """Lays out cells with no padding and no lines but those that `style` asks for."""
    everywhere = [("VALIGN", "TOP"), ("FONT", REGULAR, SMALL.fontSize, SMALL.leading), ("TEXTCOLOR", INK)]
    everywhere += [(f"{side}PADDING", 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    base = [(name, (0, 0), (-1, -1), *values) for name, *values in everywhere]
    return Table(rows, widths, style=[*base, *style], repeatRows=repeat, hAlign="LEFT")


def padding(**sides: float) -> list[tuple]:
    return [(f"{side.upper()}PADDING", (0, 0), (-1, -1), points) for side, points in sides.items()]


def listing(heads: Sequence[str], rows: Sequence[Sequence[str]], shares: Sequence[float], words: int) -> Table:
    """A ruled table whose first `words` columns are set to the left, and the rest, numbers, to the right."""
    head = [text(name, COLUMN if column < words else NUMBER_COLUMN) for column, name in enumerate(heads)]
    return grid(
        [head, *rows],
        [WIDTH * share / sum(shares) for share in shares],
        ("ALIGN", (words, 0), (-1, -1), "RIGHT"),
        ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, MUTED),
        ("LINEBELOW", (0, 1), (-1, -1), 0.3, RULE),
        *padding(top=2, bottom=2),
        repeat=1,
    )


def facts(pairs: Sequence[tuple[str, str]], label_width: float = 120) -> Table:
    rows = [[text(label, NOTE), text(value, SMALL)] for label, value in pairs]
    rule = ("LINEBELOW", (0, 0), (-1, -1), 0.3, RULE)
    return grid(rows, [label_width, WIDTH - label_width], rule, *padding(top=2.5, bottom=2.5))


def tiles(figures: Sequence[tuple[str, str]]) -> Table:
    """A row of large figures, each with its meaning under it."""
    return grid(
        [[[text(figure, FIGURE), text(meaning, NOTE)] for figure, meaning in figures]],
        [WIDTH / len(figures)] * len(figures),
        ("BACKGROUND", (0, 0), (-1, -1), PAPER),
        ("LINEAFTER", (0, 0), (-2, -1), 3, HexColor("#ffffff")),
        *padding(left=10, right=4, top=6, bottom=7),
    )


class Sketch(Flowable):
    """A block that `paint` draws, with the origin at its lower left corner."""

    def __init__(self, width: float, height: float, paint: Callable[[Canvas], None]) -> None:
        super().__init__()
        self.width, self.height, self._paint = width, height, paint

    def draw(self) -> None:
        self._paint(self.canv)
