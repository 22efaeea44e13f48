"""Checks that every link, command and API path in the manual exists, and that its snippets parse."""

import json
import re
import tomllib
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import click
import pytest
import yaml
from django.urls import is_valid_path

from tests.docs.manual import PAGES, ROOT, anchors, arguments, blocks, links, shell_lines, spans
from trocar.cli import main

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
CALL = re.compile(r"^(GET|HEAD|POST|PUT|PATCH|DELETE) (\S+)|(/api/v1/[^\s\"'`]+)")
PLACEHOLDER = re.compile(r"[A-Z_]+|\$\w+|\{.*\}")
SAMPLE_IDS = (str(uuid4()), "1")


def command_error(words, complete):
    """Return what is wrong with a command, or None. Unless it is `complete`, only its names are checked."""
    command, context = main, click.Context(main)
    while isinstance(command, click.Group) and words and re.match("[a-z]", words[0]):
        if not (command := command.get_command(context, name := words.pop(0))):
            return f"no command {name}"
        context = click.Context(command, context)
    known = {name for param in command.get_params(context) for name in (*param.opts, *param.secondary_opts)}
    if unknown := set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words))) - known:
        return f"no option {unknown}"
    if not complete:
        return None
    try:
        given, extra, _ = command.make_parser(context).parse_args(words)
        for param in command.params:
            values = given.get(param.name)
            values = [values] if isinstance(values, str) else values if isinstance(values, list | tuple) else []
            if param.required and not values:
                return f"{param.name} is missing"
            for value in () if isinstance(param.type, click.Path) else values:
                param.type.convert(value, param, context)
    except click.UsageError as error:
        return error.format_message()
    return f"too many arguments: {extra}" if extra else None


def api_call_error(method, path):
    path = urlsplit(path).path
    path = path if path.startswith("/") else f"/api/v1/{path}"
    candidates = (
        "/".join(pk if PLACEHOLDER.fullmatch(part) else part for part in path.split("/")) for pk in SAMPLE_IDS
    )
    if not (match := next(filter(None, map(is_valid_path, candidates)), None)):
        return "no such address"
    methods = {name.upper() for name in getattr(match.func, "actions", ())}
    return "no such method" if method and methods and method.replace("HEAD", "GET") not in methods else None


@each_page
def test_links(page):
    def leads_somewhere(link):
        target = page.parent / unquote(link.path) if link.path else page
        return target.exists() and (not link.fragment or target.suffix != ".md" or link.fragment in anchors(target))

    relative = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert not [link.geturl() for link in relative if not leads_somewhere(link)]


@each_page
def test_commands(page):
    lines = dict.fromkeys(spans(page), False) | {line: "[--" not in line for line in shell_lines(page)}
    errors = {line: command_error(words, complete) for line, complete in lines.items() if (words := arguments(line))}
    for line in lines:
        if script := re.search(r"\bpython3? (?:-m ([a-z][\w.]*)|([\w/]+\.py))", line):
            errors[script[0]] = None if (find_spec(script[1]) if script[1] else (ROOT / script[2]).exists()) else "none"
    assert not {line: error for line, error in errors.items() if error}


@each_page
def test_api_paths(page):
    calls = [call for text in (*spans(page), *shell_lines(page)) for call in CALL.findall(text)]
    errors = {(method, path or url): api_call_error(method, path or url) for method, path, url in calls}
    assert not {call: error for call, error in errors.items() if error}


@each_page
def test_snippets_parse(page):
    readers = {"python": lambda text: compile(text, page, "exec"), "toml": tomllib.loads}
    for language, read in (readers | {"json": json.loads, "yaml": yaml.safe_load}).items():
        for block in blocks(page, language):
            read(block)


@pytest.mark.parametrize(
    "line", ["analyse a.mp4", "analyze a.mp4", "analyze a.mp4 --out x --fast", "serve --port many", "doctor now"]
)
def test_a_wrong_command_would_be_noticed(line):
    assert command_error(arguments(f"trocar {line}"), complete=True)


def test_a_wrong_call_would_be_noticed():
    assert (
        api_call_error("GET", "case/")
        and api_call_error("PUT", "cases/ID/")
        and not api_call_error("DELETE", "cases/ID/")
    )
