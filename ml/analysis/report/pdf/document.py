"""Assembles the PDF's pages."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import BinaryIO

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, PageBreak, PageTemplate

from ml.analysis.report.curves import Curves
from ml.analysis.report.log import FrameLog
from ml.analysis.report.pdf.charts import draw_label
from ml.analysis.report.pdf.details import appendix_section, bleeding_pages, blood_map_section, instrument_section
from ml.analysis.report.pdf.first_page import first_page
from ml.analysis.report.pdf.pictures import FrameRenderer, KeyFrames
from ml.analysis.report.pdf.theme import FOOT, HEIGHT, MARGIN, REGULAR, WIDTH, single_line
from ml.analysis.report.types import Report

FOOTER = (
    "Made by Trocar, for research and review. Not a medical device; not clinically validated. Areas are not volumes."
)
UNTITLED = "Case report"
REPORTLAB_LOCK = Lock()  # reportlab's fonts are not thread-safe: they share one file cursor


def write_pdf(path: Path, report: Report, log: FrameLog, curves: Sequence[Curves], key_frame: KeyFrames) -> None:
    images = FrameRenderer(log.geometry, key_frame)
    story = [
        first_page(report, log.timeline, images),
        PageBreak(),
        *bleeding_pages(report, curves, images),
        *blood_map_section(report, log.blood_map, images),
        *instrument_section(report, log.timeline),
        *appendix_section(report),
    ]
    with path.open("wb") as file:
        build_pdf(file, report.title, story)


def build_pdf(file: BinaryIO, title: str, story: list[Flowable]) -> None:
    def finish_page(canvas: Canvas, document: BaseDocTemplate) -> None:
        draw_label(canvas, MARGIN, FOOT - 24, FOOTER)
        draw_label(canvas, MARGIN + WIDTH, FOOT - 24, str(document.page), "right")
        if document.page > 1:
            draw_page_header(canvas, title)

    frame = Frame(MARGIN, FOOT, WIDTH, HEIGHT, 0, 0, 0, 0)
    document = BaseDocTemplate(
        file,
        pagesize=A4,
        pageTemplates=[PageTemplate(frames=[frame], onPageEnd=finish_page)],
        title=single_line(title, 150) or UNTITLED,
        author="",
        subject="",
        creator="Trocar",
        lang="en",
        initialFontName=REGULAR,
        invariant=True,  # no date in the file, so the same analysis gives the same bytes
    )
    with REPORTLAB_LOCK:
        document.build(story)


def draw_page_header(canvas: Canvas, title: str) -> None:
    draw_label(canvas, MARGIN, A4[1] - MARGIN + 14, single_line(title, 70))
