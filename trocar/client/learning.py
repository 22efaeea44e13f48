"""The client's `datasets` and `models`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trocar.client.connection import ClientError
from trocar.client.download import download
from trocar.client.resource import AnyPath, ModelRef, Ref, Resource, id_of
from trocar.client.types import Dataset, Job, Model
from trocar.client.upload import File, upload

SHORT_CHECKSUM = 12


class Datasets(Resource[Dataset]):
    endpoint = "datasets"

    def upload(self, archive: AnyPath, *, name: str | None = None, **options: Any) -> Dataset:
        """Upload a zip of labelled frames. The dataset can be used once its `job` has checked it."""
        sent = upload(self._connection, File.read(Path(archive)))
        return self._connection.call("POST", "datasets/", upload=sent, name=name, options=options)

    def export(self, dataset: Ref, format: str) -> Job:
        return self._connection.call("POST", self._url(dataset, "exports/"), format=format)

    def delete(self, dataset: Ref) -> None:
        self._connection.call("DELETE", self._url(dataset))


class Models(Resource[Model]):
    endpoint = "models"

    def get(self, row: ModelRef) -> Model:
        """Return a model by its id, version number or checksum, or the shipped model for "default"."""
        wanted = id_of(row).strip().lower()
        for model in self.all():
            checksum = len(wanted) >= SHORT_CHECKSUM and (model["sha256"] or "").startswith(wanted)
            shipped = wanted == "default" and model["origin"] == "shipped"  # the newest comes first
            if checksum or shipped or wanted in (model["id"], str(model["version"])):
                return model
        raise ClientError(f"{wanted}: the team has no model of that id, version number or checksum", 404)

    def upload(self, bundle: AnyPath) -> Model:
        return self._connection.call("POST", "models/", upload=upload(self._connection, File.read(Path(bundle))))

    def download(self, model: ModelRef, target: AnyPath) -> None:
        download(self._connection, self.get(model)["bundle"], Path(target))

    def train(
        self, *datasets: Ref, recipe: str | None = None, start: ModelRef | None = None, name: str | None = None
    ) -> Job:
        """Queue a training job, whose `result` names the new model. `recipe` is a shipped recipe's name, or TOML."""
        ids, first = list(map(id_of, datasets)), None if start is None else id_of(start)
        return self._connection.call("POST", "trainings/", datasets=ids, recipe=recipe, start=first, name=name)

    def evaluate(self, *datasets: Ref, models: Sequence[ModelRef] = (), baseline: ModelRef | None = None) -> Job:
        """Queue a job that compares the models with the baseline, which defaults to the promoted model."""
        ids, others = list(map(id_of, datasets)), list(map(id_of, models))
        first = None if baseline is None else id_of(baseline)
        return self._connection.call("POST", "evaluations/", datasets=ids, models=others, baseline=first)

    def promote(self, model: ModelRef) -> Model:
        return self._connection.call("POST", self._url(self.get(model), "promote/"))

    def roll_back(self) -> Model:
        """Undo the latest promotion, and return the model that is now in use."""
        return self._connection.call("POST", "models/rollback/")
