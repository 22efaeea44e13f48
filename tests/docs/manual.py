"""Extracts code and links from the manual."""

import re
import shlex
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
STARTS_TROCAR = re.compile(r"(?:^|\s|\$\()(?:trocar|python3? run\.py(?! test| requirements))\s+(?=[a-z-])")


@cache
def tokens(page):
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def shell_lines(page):
    return [line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]


def arguments(line):
    """Return the arguments that a shell line passes to `trocar`, or None if it does not run it."""
    line = re.sub(r"(^|\s)#\s.*", "", line)
    if not (start := STARTS_TROCAR.search(line)):
        return None
    return shlex.split(re.split(r"\s(?:\||&&|>)\s|\)$", line[start.end() :])[0])


def links(page):
    return [
        token.attrs.get("href") or token.attrs["src"] for token in tokens(page) if token.type in ("link_open", "image")
    ]


def anchors(page):
    """Return the page's heading anchors, as GitHub names them."""
    every = tokens(page)
    titles = [every[n + 1] for n, token in enumerate(every) if token.type == "heading_open"]
    texts = ("".join(child.content for child in title.children) for title in titles)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}
