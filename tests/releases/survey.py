"""Crawls everything that a site shows its admin: every API object, file and page."""

import hashlib
import html
import json
import re

import requests

PASSWORD = "only for rendered footage"
TOKEN = "0" * 64
LINK = re.compile(r'(?:href|src|poster)="(/[^"#?]*)')


def session(url):
    http = requests.Session()
    http.trust_env = False
    form = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', http.get(f"{url}/login/").text)
    answer = http.post(f"{url}/login/", {"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": form[1]})
    assert answer.url == f"{url}/", "the password no longer logs in"
    http.headers["Authorization"] = f"Token {TOKEN}"
    return http


def survey(url, also=()):
    """Map each path to its API object (with URLs as paths), its file's checksum, or None for a page."""
    http = session(url)
    described = http.get(f"{url}/api/schema/?format=json").json()["paths"]
    routes = [path for path, methods in described.items() if "get" in methods and "/audit/{" not in path]
    found, waiting = {}, ["/", *also, *(route for route in routes if "{" not in route)]
    while waiting:
        if (path := waiting.pop()) in found or path.startswith("/static/"):
            continue
        answer = http.get(url + path)
        assert answer.ok or (answer.status_code < 500 and path not in also), (path, answer.status_code)
        if not answer.ok:
            continue
        if "Content-Disposition" in answer.headers or not re.search("json|html", answer.headers["Content-Type"]):
            found[path] = hashlib.sha256(answer.content).hexdigest()
        elif "html" in answer.headers["Content-Type"]:
            found[path] = None
            waiting += map(html.unescape, LINK.findall(answer.text))
        else:
            found[path] = shown = json.loads(answer.text.replace(url, ""))
            while isinstance(shown, dict) and shown.get("next"):
                page = json.loads(http.get(url + shown["next"]).text.replace(url, ""))
                shown |= {"next": page["next"], "results": shown["results"] + page["results"]}
            waiting += re.findall(r'"(/api/[^"]*)"', json.dumps(shown))
            for row in shown.get("results", []) if isinstance(shown, dict) else []:
                own = (route for route in routes if route.startswith(path + "{id}") and route.count("{") == 1)
                waiting += [route.format(id=row["id"]) for route in own]
    return found
