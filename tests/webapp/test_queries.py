"""No part of a query string is ever ignored."""

import pytest
from django.test import Client
from django.urls import reverse
from drf_spectacular.generators import SchemaGenerator

from tests.webapp.world import ADDRESSES, World
from webapp.core import queries, schema


def test_every_call_refuses_an_unknown_parameter(tmp_path):
    world = World(tmp_path)
    for address in (address for address in ADDRESSES if address.name.startswith("api:")):
        for method in address.methods - {"HEAD", "OPTIONS"}:
            answer = world.admin.generic(method, f"{address.url(world.ids).partition('?')[0]}?tga=a")
            assert (answer.status_code, list(answer.json()["fields"])) == (400, ["tga"]), (method, address.name)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("users/?rol=admin", "rol: There is no such parameter. Use active, page, page_size, role, team, username."),
        ("users/?role=admin&role=viewer", "role: Give this parameter only once."),
        ("users/?active=no", "active: Give true or false."),
        ("users/me/?role=admin", "role: There is no such parameter. This call takes none."),
        ("cases/?tag=", "tag: Give this parameter a value, or leave it out."),
        ("audit/export/?user=ada&user=max", "user: Give this parameter only once."),
    ],
)
def test_a_filter_that_would_be_dropped_is_named(admin, query, message):
    answer = admin.get(f"/api/v1/{query}")
    assert (answer.status_code, answer.json()["detail"]) == (400, message)


def test_documented_parameters_apply(admin, member):
    def names(query):
        return [user["username"] for user in admin.get(f"/api/v1/users/?{query}").json()["results"]]

    assert names("role=member&active=true") == ["max"]
    assert names("page_size=1&page=2") == ["max"]
    assert names("active=false") == []
    for query in ("jobs/?state=failed&state=queued", "cases/?search=", "cases/tags/?page_size=5"):
        assert admin.get(f"/api/v1/{query}").status_code == 200, query


@pytest.mark.parametrize("page", ["audit", "jobs"])
def test_a_page_names_a_filter_that_it_cannot_apply(admin, page):
    browser = Client()
    browser.force_login(admin.user)
    assert browser.get(reverse(page), {"case": "", "page": 1}).status_code == 200
    for query, message in (("cas=1", "cas: There is no such parameter."), ("case=1", "case: Enter a valid UUID.")):
        answer = browser.get(f"{reverse(page)}?{query}")
        assert answer.status_code == 400
        assert message in answer.text


def test_a_form_field_is_not_reduced_to_its_last_value(admin):
    answer = admin.post("/api/v1/users/", {"username": "noor", "role": ["viewer", "admin"]})
    assert (answer.status_code, answer.json()["detail"]) == (400, "role: Give this field only once.")


def test_the_schema_is_parsed_only_under_its_lock(member, monkeypatch):
    held, parse = [], SchemaGenerator.parse

    def noting(*args, **options):
        held.append(schema.LockedGenerator._lock.locked())
        return parse(*args, **options)

    monkeypatch.setattr(SchemaGenerator, "parse", noting)
    queries._parameter_types.cache_clear()
    schema.generate_schema.cache_clear()
    assert member.get("/api/v1/cases/?page=1").status_code == member.get("/api/schema/").status_code == 200
    assert held == [True, True]
