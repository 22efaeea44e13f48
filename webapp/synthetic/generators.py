"""Adding a team's generators, and opening one for a team."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from safetensors import SafetensorError, deserialize

from ml.errors import BadInput
from ml.sim2real.gan.bundle import GeneratorBundle, GeneratorCard
from webapp.accounts.models import Team, User
from webapp.core import storage
from webapp.datasets.aliases import alias_function, with_aliases
from webapp.synthetic.models import Generator


def add(team: Team, bundle: GeneratorBundle, cases: Iterable[UUID] = (), **more: Any) -> Generator:
    card = bundle.card
    generator = Generator(team=team, name=card.name, sha256=bundle.sha256, card=card.model_dump(mode="json"), **more)
    with storage.keep_with_row(generator.folder):
        storage.write(generator.path, bundle.zipped())
        with transaction.atomic():
            generator.save()
            generator.cases.set(cases)  # type: ignore[arg-type]  # django-stubs expects integer keys
    return generator


def upload_generator(user: User, bundle: GeneratorBundle) -> Generator:
    """Validate and add a generator. If the team already has the bundle, return its existing generator."""
    try:
        deserialize(bundle.weights)
    except SafetensorError:
        raise BadInput(f"{bundle.label}: its weights are damaged") from None
    existing = Generator.objects.restrict(user).filter(sha256=bundle.sha256).first()
    return existing or add(user.team, bundle, created_by=user)


def bundle_for(generator: Generator, team: int) -> GeneratorBundle:
    """Return the generator's bundle for a team. Another team gets aliases for the case names in its card."""
    if generator.team_id == team:
        return generator.bundle
    card = GeneratorCard.model_validate(with_aliases(generator.card, alias_function(generator.team_id)))
    return replace(generator.bundle, card=card)
