from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete

from ml.sim2real.gan.bundle import GeneratorBundle, open_generator
from webapp.core import storage
from webapp.registry.models import Trained


class Generator(Trained):
    """A CycleGAN generator that makes renders look real. It does not segment, so it cannot be promoted."""

    name = models.CharField(max_length=200)
    sha256 = models.CharField(max_length=64)
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "generators" / str(self.id)

    @property
    def path(self) -> Path:
        return self.folder / "generator.zip"

    @property
    def bundle(self) -> GeneratorBundle:
        """The generator's bundle file, which is first downloaded if storage is remote."""
        return open_generator(storage.fetch(self.path), self.name)


post_delete.connect(storage.remove_with_row, Generator)
