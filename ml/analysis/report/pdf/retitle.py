"""Gives a finished report.pdf another title. Writing it anew would take minutes, and might give other figures."""

import re
from io import BytesIO

from pypdf import PdfReader, PdfWriter
from pypdf.generic import ContentStream
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from ml.analysis.report.pdf.document import ONE_AT_A_TIME, UNTITLED, running_head
from ml.analysis.report.pdf.theme import BOLD, INK, MARGIN, REGULAR, TITLE, WIDTH, plain

TEXT = re.compile(rb"^BT .* T\* ET$", re.MULTILINE)  # reportlab writes each paragraph or label as one such line


def retitled(pdf: bytes, title: str) -> bytes:
    """The old title is taken out, not covered. It is the first text of the first page, and the last of the others."""
    heading = plain(title, 150) or UNTITLED
    writer = PdfWriter(clone_from=BytesIO(pdf))
    first, later = PdfReader(_headings(heading, title)).pages
    for number, page in enumerate(writer.pages):
        drawn = ContentStream(page["/Contents"], writer)
        steps = drawn.get_data()
        old = list(TEXT.finditer(steps))[-1 if number else 0]
        drawn.set_data(steps[: old.start()] + steps[old.end() :])
        page.replace_contents(drawn)
        page.merge_page(later if number else first)
        page.compress_content_streams()
    writer.add_metadata({"/Title": heading})
    writer.write(file := BytesIO())
    return file.getvalue()


def _headings(heading: str, title: str) -> BytesIO:
    """A first page and a later one. The heading keeps to one line, as the old one may have."""
    with ONE_AT_A_TIME:
        canvas = Canvas(file := BytesIO(), A4, initialFontName=REGULAR, invariant=True)
        canvas.setFont(BOLD, min(TITLE.fontSize, WIDTH / (canvas.stringWidth(heading, BOLD, 1) or 1)))
        canvas.setFillColor(INK)
        canvas.drawString(MARGIN, A4[1] - MARGIN - TITLE.fontSize, heading)
        canvas.showPage()
        running_head(canvas, title)
        canvas.showPage()
        canvas.save()
    return file
