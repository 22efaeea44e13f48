"""Puts the pages together."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import BinaryIO

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, PageBreak, PageTemplate

from ml.analysis.report.curves import Curves
from ml.analysis.report.log import CaseLog
from ml.analysis.report.pdf.appendix import appendix
from ml.analysis.report.pdf.bleeding import bleeding_pages, map_section
from ml.analysis.report.pdf.first_page import first_page
from ml.analysis.report.pdf.instruments import instrument_section
from ml.analysis.report.pdf.pictures import KeyFrames, Pictures
from ml.analysis.report.pdf.plot import label
from ml.analysis.report.pdf.theme import FOOT, HEIGHT, MARGIN, REGULAR, WIDTH, plain
from ml.analysis.report.types import Report

FOOTER = (
    "Made by Trocar, for research and review. Not a medical device; not clinically validated. Areas are not volumes."
)
UNTITLED = "Case report"
ONE_AT_A_TIME = Lock()  # reportlab reads a font through one shared cursor


def write_pdf(path: Path, report: Report, log: CaseLog, curves: Sequence[Curves], key_frame: KeyFrames) -> None:
    pictures = Pictures(log.geometry, key_frame)
    story = [
        first_page(report, log.timeline, pictures),
        PageBreak(),
        *bleeding_pages(report, curves, pictures),
        *map_section(report, log.blood_map, pictures),
        *instrument_section(report, log.timeline),
        *appendix(report),
    ]
    with path.open("wb") as file:
        build(file, report.title, story)


def build(file: BinaryIO, title: str, story: list[Flowable]) -> None:
    def finish_page(canvas: Canvas, document: BaseDocTemplate) -> None:
        label(canvas, MARGIN, FOOT - 24, FOOTER)
        label(canvas, MARGIN + WIDTH, FOOT - 24, str(document.page), "right")
        if document.page > 1:
            running_head(canvas, title)

    frame = Frame(MARGIN, FOOT, WIDTH, HEIGHT, 0, 0, 0, 0)
    document = BaseDocTemplate(
        file,
        pagesize=A4,
        pageTemplates=[PageTemplate(frames=[frame], onPageEnd=finish_page)],
        title=plain(title, 150) or UNTITLED,
        author="",
        subject="",
        creator="Trocar",
        lang="en",
        initialFontName=REGULAR,
        invariant=True,  # no date in the file, so the same analysis gives the same bytes
    )
    with ONE_AT_A_TIME:
        document.build(story)


def running_head(canvas: Canvas, title: str) -> None:
    label(canvas, MARGIN, A4[1] - MARGIN + 14, plain(title, 70))
