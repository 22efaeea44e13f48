"""Removes the case's name from the reports that 0.1.0 stored. The site now adds the name as it sends a report."""

import json
import logging
import re
from io import BytesIO
from typing import Any

from django.conf import settings
from django.db import migrations

from webapp.core import storage

UNTITLED = "Case report"
TEXT = re.compile(rb"^BT .* T\* ET$", re.MULTILINE)  # reportlab writes each paragraph or label as one such line
CMAP_ENTRY = re.compile(rb"^<\w\w> <(\w{4,})>$", re.MULTILINE)
HEADING_SIZE, HEADING_MARGIN = 13, 42  # as in 0.1.0, in points

log = logging.getLogger(__name__)


def remove_names(apps: Any, schema_editor: Any) -> None:
    """Each file is replaced whole, and only if it has a name, so an interrupted run can be repeated."""
    removers = {"report.pdf": untitled_pdf, "report.json": untitled_json, "masks/about.json": untitled_json}
    analyses = apps.get_model("jobs", "Job").objects.filter(kind="analysis", state="succeeded")
    for pk, attempt in analyses.values_list("pk", "attempt"):
        for name, untitled in removers.items():
            path = settings.FILES_DIR / "jobs" / str(pk) / f"attempt-{attempt}" / name
            try:
                stored = storage.read(path)
            except FileNotFoundError:  # `trocar doctor` reports it
                continue
            try:
                content = untitled(stored)
            except Exception:  # one damaged file must not stop the upgrade, and pypdf raises many types
                log.warning("%s of job %s is damaged, so the case's name was not removed from it.", name, pk)
                continue
            if content != stored:
                storage.write(path, content)


def untitled_json(stored: bytes) -> bytes:
    if not (content := json.loads(stored)).get("title"):
        return stored
    ending = "\n" if stored.endswith(b"\n") else ""
    return (json.dumps(content | {"title": ""}, indent=2) + ending).encode()


def untitled_pdf(stored: bytes) -> bytes:
    """Cuts the name out of each page. It is the first text of the first page, and the last of the others."""
    from pypdf import PdfReader, PdfWriter  # every start imports this module
    from pypdf.generic import ContentStream

    writer = PdfWriter(clone_from=BytesIO(stored))
    if (title := writer.metadata and writer.metadata.title) == UNTITLED:
        return stored
    for number, page in enumerate(writer.pages):
        stream = ContentStream(page["/Contents"], writer)
        operations = stream.get_data()
        name = list(TEXT.finditer(operations))[-1 if number else 0]
        stream.set_data(operations[: name.start()] + operations[name.end() :])
        page.replace_contents(stream)
        page.compress_content_streams()
    if not str(title).isascii():
        _remove_unused_letters(writer)
    writer.pages[0].merge_page(PdfReader(_draw_heading()).pages[0])
    writer.pages[0].compress_content_streams()
    writer.add_metadata({"/Title": UNTITLED})
    writer.write(file := BytesIO())
    return file.getvalue()


def _remove_unused_letters(writer: Any) -> None:
    """An embedded font lists its non-ASCII letters in order of first use, which spells a Greek or Cyrillic name."""
    from pypdf.generic import ArrayObject, NameObject, NumberObject
    from reportlab.pdfbase.pdfmetrics import getFont
    from reportlab.pdfbase.ttfonts import makeToUnicodeCMap

    from ml.analysis.report.pdf.theme import BOLD, REGULAR

    used = {*range(128), *(ord(letter) for page in writer.pages for letter in page.extract_text())}
    for reference in writer.pages[0]["/Resources"]["/Font"].values():  # all pages share them
        if "/ToUnicode" not in (font := reference.get_object()):
            continue
        name = font["/BaseFont"].removeprefix("/")
        listed = (int(code, 16) for code in CMAP_ENTRY.findall(font["/ToUnicode"].get_data()))
        subset = [code if code in used else 0 for code in listed]
        face = getFont(BOLD if "Bold" in name else REGULAR).face
        font_file, glyphs = font["/FontDescriptor"]["/FontFile2"], face.makeSubset(subset)
        font_file.set_data(glyphs)
        font["/ToUnicode"].set_data(makeToUnicodeCMap(name, subset).encode())
        font_file[NameObject("/Length1")] = NumberObject(len(glyphs))
        widths = zip(font["/Widths"], subset, strict=True)
        font[NameObject("/Widths")] = ArrayObject(width if code else NumberObject(0) for width, code in widths)


def _draw_heading() -> BytesIO:
    from reportlab.lib.pagesizes import A4
    from reportlab.pdfgen.canvas import Canvas

    from ml.analysis.report.pdf.theme import BOLD, INK, REGULAR

    canvas = Canvas(file := BytesIO(), A4, initialFontName=REGULAR, invariant=True)
    canvas.setFont(BOLD, HEADING_SIZE)
    canvas.setFillColor(INK)
    canvas.drawString(HEADING_MARGIN, A4[1] - HEADING_MARGIN - HEADING_SIZE, UNTITLED)
    canvas.save()
    return file


class Migration(migrations.Migration):
    dependencies = [("cases", "0004_index_words"), ("jobs", "0003_workers_and_logs")]

    operations = [migrations.RunPython(remove_names, migrations.RunPython.noop)]
