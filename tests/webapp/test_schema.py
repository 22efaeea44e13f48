"""Fuzzes the API against its own schema with schemathesis. TROCAR_FUZZ=10 sends ten times as many requests."""

import re

import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks
from schemathesis.core.failures import FailureGroup

from tests.ml.fuzz import EFFORT
from tests.webapp.tus_client import BYTES
from tests.webapp.world import ADDRESSES, FILE_NAMES, World, undone
from webapp.accounts.models import User
from webapp.accounts.services import issue_token

EXAMPLES = 3 * EFFORT  # per call, for both valid and invalid requests
ANY_ID = "00000000-0000-0000-0000-000000000000"
NOUNS = {address.name: address.noun for address in ADDRESSES}


def test_the_schema_is_valid_and_written_without_a_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yml")


def test_every_response_matches_the_schema_and_none_is_a_crash(tmp_path):
    world = World(tmp_path)
    User.objects.filter(pk=world.member.user.pk).update(role="admin", is_superuser=True)  # and the upload is theirs
    headers = {"Authorization": f"Token {issue_token(world.member.user, 'Fuzzing')[1]}"}
    schemathesis.openapi.format("uuid", st.sampled_from([pk for pk in world.ids.values() if not pk.isdecimal()]))
    schemathesis.serializer.alias(BYTES, "application/octet-stream")
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema = schemathesis.openapi.from_wsgi("/api/schema/?format=json", get_wsgi_application(), config=config)
    rules = [
        checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_headers_conformance,
        checks.response_schema_conformance,
    ]
    faults, answered = {}, set()

    def fuzz(operation, mode):
        route = resolve(re.sub(r"{\w+}", _any_id(operation), operation.path))
        real = {"id": world.ids.get(NOUNS[route.view_name]), "name": FILE_NAMES.get(route.view_name), "key": "0"}

        @seed(0)
        @settings(
            max_examples=EXAMPLES,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=HealthCheck,
        )
        @given(operation.as_strategy(mode))
        def attempt(case):
            if case.path_parameters and mode == GenerationMode.POSITIVE:  # or all would end at 404
                case.path_parameters = {key: real[key] for key in case.path_parameters}
            try:
                with undone():
                    if case.call_and_validate(headers=headers, checks=rules).status_code < 300:
                        answered.add(operation.label)
            except (Exception, FailureGroup) as fault:
                faults.setdefault(operation.label, f"{getattr(fault, 'message', repr(fault))}")

        attempt()

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        fuzz(operation, GenerationMode.POSITIVE)
        if operation.body:
            fuzz(operation, GenerationMode.NEGATIVE)
    assert not faults, "\n\n".join(f"{label}: {fault}" for label, fault in faults.items())
    assert len(answered) > len(operations) * 2 / 3


def _any_id(operation):
    return "1" if re.match("/api/v1/(users|teams|audit)/", operation.path) else ANY_ID
