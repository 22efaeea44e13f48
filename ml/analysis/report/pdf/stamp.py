"""Adds a case's name to a report that is stored without it."""

from io import BytesIO

from pypdf import PdfReader, PdfWriter
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from ml.analysis.report.pdf.document import ONE_AT_A_TIME, running_head
from ml.analysis.report.pdf.theme import MARGIN, REGULAR, STRONG, WIDTH, plain, text

MAX_TITLE_LENGTH = 150


def stamp_title(pdf: bytes, title: str) -> bytes:
    """Returns the PDF with the title in the top margin of every page, and in its metadata."""
    writer = PdfWriter(clone_from=BytesIO(pdf))
    first, later = PdfReader(_draw_stamps(title)).pages
    for number, page in enumerate(writer.pages):
        page.merge_page(later if number else first)
        page.compress_content_streams()
    writer.add_metadata({"/Title": plain(title, MAX_TITLE_LENGTH)})
    writer.write(file := BytesIO())
    return file.getvalue()


def _draw_stamps(title: str) -> BytesIO:
    """Returns a PDF with the stamp for the first page, and the one for the later pages."""
    with ONE_AT_A_TIME:
        canvas = Canvas(file := BytesIO(), A4, initialFontName=REGULAR, invariant=True)
        heading = text(title, STRONG, most=MAX_TITLE_LENGTH)
        heading.wrap(WIDTH, MARGIN)
        heading.drawOn(canvas, MARGIN, A4[1] - MARGIN + 2)
        canvas.showPage()
        running_head(canvas, title)
        canvas.showPage()
        canvas.save()
    return file
