"""Adds a case's name to a report that is stored without it."""

from io import BytesIO

from pypdf import PdfReader, PdfWriter
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from ml.analysis.report.pdf.document import REPORTLAB_LOCK, draw_page_header
from ml.analysis.report.pdf.theme import MARGIN, REGULAR, STRONG, WIDTH, paragraph, single_line

MAX_TITLE_LENGTH = 150


def stamp_title(pdf: bytes, title: str) -> bytes:
    """Add a case's name, which stored reports lack, to the top margin of every page and to the metadata."""
    with REPORTLAB_LOCK:  # draw two pages: the stamp for the first page, and the stamp for later pages
        canvas = Canvas(stamps := BytesIO(), A4, initialFontName=REGULAR, invariant=True)
        heading = paragraph(title, STRONG, max_length=MAX_TITLE_LENGTH)
        heading.wrap(WIDTH, MARGIN)
        heading.drawOn(canvas, MARGIN, A4[1] - MARGIN + 2)
        canvas.showPage()
        draw_page_header(canvas, title)
        canvas.showPage()
        canvas.save()
    writer = PdfWriter(clone_from=BytesIO(pdf))
    first, later = PdfReader(stamps).pages
    for number, page in enumerate(writer.pages):
        page.merge_page(later if number else first)
        page.compress_content_streams()
    writer.add_metadata({"/Title": single_line(title, MAX_TITLE_LENGTH)})
    writer.write(file := BytesIO())
    return file.getvalue()
