"""A team that has one of every object, and the access table of all the site's URLs."""

from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from unittest.mock import patch

from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone

from ml.segment.bundle import CARD
from ml.sim2real.gan.bundle import GeneratorBundle, GeneratorCard
from tests.ml.segment.toy_model import toy_model
from tests.webapp.correcting import save_correction, suggest_frames
from tests.webapp.fixtures import Script
from tests.webapp.material import labelled_zip, recording
from tests.webapp.tus_client import uploaded
from webapp.audit.models import Entry
from webapp.jobs.models import Job, Worker
from webapp.synthetic import services

SECRET = "Mustermann"  # in every name and comment that the team gives
OPEN = {"login", "logout", "setup", "healthz", "schema"}
FILE_NAMES = {
    "api:job-file": "report.json",
    "api:case-exports": "report.json",
    "api:frame-file": "frame.jpg",
    "api:dataset-frame-file": "picture.jpg",
    "api:evaluation-frame-file": "picture.jpg",
}
QUERIES = {"api:case-figures": "?start_s=0&end_s=1"}

# For each URL, the lowest role that may read it, and the lowest role that may write to it.
TABLE = """
address                     of          read     write
account                     -           viewer   -
api-docs                    -           viewer   -
audit                       -           admin    -
case                        case        viewer   -
cases                       -           viewer   -
comparison                  evaluation  viewer   -
comparisons                 -           viewer   -
correct                     case        member   -
corrections                 -           member   -
dataset                     dataset     viewer   -
datasets                    -           viewer   -
frame                       frame       member   -
generator                   generator   viewer   -
generators                  -           viewer   -
job                         job         viewer   -
jobs                        -           viewer   -
model                       model       viewer   -
models                      -           viewer   -
new-case                    -           member   -
new-comparison              -           admin    -
new-run                     -           admin    -
people                      -           admin    -
run                         training    viewer   -
runs                        -           viewer   -
team                        team        site     -
teams                       -           site     -
workers                     -           site     -

api:adaptation-detail       adaptation  viewer   -
api:adaptation-list         -           viewer   admin
api:audit-detail            entry       admin    -
api:audit-export            -           admin    -
api:audit-list              -           admin    -
api:case-analyse            -           -        member
api:case-analyses           case        -        member
api:case-clips              case        -        member
api:case-delete             -           -        member
api:case-detail             case        viewer   member
api:case-episodes           case        viewer   -
api:case-export             -           -        viewer
api:case-exports            case        viewer   -
api:case-figures            case        viewer   -
api:case-key-frame          case        viewer   -
api:case-list               -           viewer   member
api:case-plain-copy         case        -        viewer
api:case-redactions         case        viewer   member
api:case-redactions-check   case        -        member
api:case-tag                -           -        member
api:case-tags               -           viewer   -
api:case-thumbnail          case        viewer   -
api:case-timeline           case        viewer   -
api:comment-detail          comment     viewer   member
api:comment-list            -           viewer   member
api:cyclegan-detail         cyclegan    viewer   -
api:cyclegan-list           -           viewer   admin
api:dataset-archive         dataset     viewer   -
api:dataset-check           dataset     -        admin
api:dataset-corrected       -           -        admin
api:dataset-detail          dataset     viewer   admin
api:dataset-exports         dataset     -        admin
api:dataset-frame-file      dataset     viewer   -
api:dataset-frames          dataset     viewer   -
api:dataset-list            -           viewer   admin
api:dataset-sharing         dataset     admin    admin
api:evaluation-detail       evaluation  viewer   -
api:evaluation-frame-file   evaluation  viewer   -
api:evaluation-frames       evaluation  viewer   -
api:evaluation-list         -           viewer   admin
api:frame-correction        frame       -        member
api:frame-detail            frame       viewer   member
api:frame-file              frame       viewer   -
api:frame-list              -           viewer   -
api:gan-recipe-list         -           viewer   -
api:generator-bundle        generator   viewer   -
api:generator-detail        generator   viewer   admin
api:generator-list          -           viewer   admin
api:generator-sharing       generator   admin    admin
api:job-cancel              job         -        member
api:job-detail              job         viewer   member
api:job-file                job         viewer   -
api:job-list                -           viewer   -
api:job-log                 job         viewer   -
api:job-resume              job         -        member
api:metrics                 -           admin    -
api:model-bundle            model       viewer   -
api:model-copy              model       -        admin
api:model-detail            model       viewer   admin
api:model-list              -           viewer   admin
api:model-promote           model       -        admin
api:model-rollback          -           -        admin
api:model-sharing           model       admin    admin
api:offer-detail            offer       viewer   -
api:offer-list              -           viewer   member
api:recipe-list             -           viewer   -
api:render-detail           render      viewer   -
api:render-list             -           viewer   admin
api:review-detail           review      viewer   member
api:review-list             -           viewer   member
api:team-detail             team        admin    site
api:team-list               -           admin    site
api:token-detail            token       viewer   viewer
api:token-list              -           viewer   viewer
api:training-detail         training    viewer   -
api:training-list           -           viewer   admin
api:translation-detail      translation viewer   -
api:translation-list        -           viewer   admin
api:upload-detail           upload      viewer   member
api:upload-list             -           viewer   member
api:user-detail             user        admin    admin
api:user-list               -           admin    admin
api:user-me                 -           viewer   -
api:user-own-password       -           -        viewer
api:user-password           user        -        admin
api:worker-list             -           site     -
"""


@dataclass(frozen=True)
class Address:
    name: str
    noun: str | None
    read: str | None
    write: str | None

    def url(self, ids):
        values = {"pk": ids.get(self.noun), "name": FILE_NAMES.get(self.name), "key": "0"}
        arguments = {key: values[key] for key in ROUTES[self.name].pattern.regex.groupindex}
        return reverse(self.name, kwargs=arguments) + QUERIES.get(self.name, "")

    @property
    def methods(self):
        """The HTTP methods that the URL's view accepts."""
        methods = {method.upper() for method in getattr(ROUTES[self.name].callback, "actions", ["get"])}
        return methods | {"HEAD"} if "GET" in methods else methods


def _routes(patterns, namespace=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from _routes(pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else namespace)
        else:
            yield f"{namespace}{pattern.name}", pattern


ALL_ROUTES = list(_routes(get_resolver().url_patterns))
ROUTES = dict(ALL_ROUTES)
ADDRESSES = [
    Address(*(None if cell == "-" else cell for cell in line.split())) for line in TABLE.splitlines()[2:] if line
]


class World:
    """A populated team, with `root` (the site admin) and `outsider` (an admin) in other teams. All are logged in."""

    def __init__(self, folder):
        self.root = Script("root", "office", role="admin")
        self.outsider = Script("olga", "elsewhere", role="admin")
        self.admin, self.member, self.viewer = (
            Script(f"{role}-{SECRET}", "theatre", role=role) for role in ("admin", "member", "viewer")
        )
        for script in (self.root, self.outsider, self.admin, self.member, self.viewer):
            script.force_login(script.user, "django.contrib.auth.backends.ModelBackend")
            script.read("models")
        self._folder, self._numbers = folder, count()
        self.clip = recording(folder / f"{SECRET}.mp4")
        self.ids = {}
        self.ids = self.grow()

    def grow(self):
        """Add one more of every object, some of them to the first case, and return their ids by noun."""
        admin, member, number = self.admin, self.member, next(self._numbers)
        name, folder = f"{SECRET}-{number}", self._folder
        case = member.case(self.clip, name=name, tags=name)
        dataset = admin.upload("datasets", "archive", labelled_zip(folder / f"{name}.zip")).json()
        assert member.finished(case["job"])["error"] is None
        first_case, first_job = self.ids.get("case", case["id"]), self.ids.get("job", case["job"]["id"])
        model = admin.upload("models", "bundle", _bundle(folder / name)).json()
        evaluation = admin.call("evaluations", datasets=[dataset["id"]], models=[model["id"]]).json()
        [frame] = suggest_frames(member, {"id": first_case}, time_s=number / 2)
        assert save_correction(member, frame).status_code == 200
        review = member.call("reviews", analysis=first_job, start_s=number / 2, end_s=number / 2 + 0.4).json()
        colleague = Script(name, "theatre")
        colleague.call("comments", case=first_case, text=name, review=review["id"])
        runs = {
            "training": admin.call("trainings", datasets=[dataset["id"]], name=name).json(),
            "clip": member.call(f"cases/{first_case}/clips", start_s=number / 2, end_s=1).json(),
        }
        for run in runs.values():
            admin.call(f"jobs/{run['id']}/cancel")
        for kind in ("render", "cyclegan", "translation", "adaptation"):  # only their pages are tested
            job = Job.objects.get(pk=runs["training"]["id"])
            runs[kind] = {"id": Job.objects.create(team=job.team, kind=kind, params=job.params, state=job.state).pk}
        Worker.objects.create(name=f"worker-{number}", started_at=timezone.now(), last_seen=timezone.now())
        ids = {noun: run["id"] for noun, run in runs.items()} | {
            "case": case["id"],
            "job": case["job"]["id"],
            "dataset": dataset["id"],
            "model": model["id"],
            "evaluation": evaluation["id"],
            "frame": frame["id"],
            "offer": frame["job"],
            "review": review["id"],
            "comment": member.call("comments", case=first_case, text=name).json()["id"],
            "generator": services.add_generator(admin.user.team, _generator(name)).pk,
            "upload": uploaded(member, self.clip),
            "token": self.viewer.call("tokens", name=name).json()["id"],
            "user": colleague.user.pk,
            "team": admin.user.team_id,
            "entry": Entry.objects.filter(team=admin.user.team).first().pk,
        }
        return {noun: str(pk) for noun, pk in ids.items()}


@contextmanager
def undone():
    """Roll back the requests made in the block. Files are deleted only on commit, so they stay."""
    # At the end of a request, Django would close a connection that is within a transaction.
    with transaction.atomic(), patch.object(BaseDatabaseWrapper, "close_if_unusable_or_obsolete"):
        yield
        transaction.set_rollback(True)


def _bundle(folder):
    bundle = toy_model(folder)
    (folder / CARD).write_text(bundle.card.model_copy(update={"name": folder.name}).model_dump_json())
    bundle.write_zip(zipped := folder / "model.zip")
    return zipped


def _generator(name):
    facts = {"network": {}, "frame_size": (64, 64), "recipe": {}, "renders": 1, "real_frames": 1}
    card = GeneratorCard(kind="generator", name=name, trained_cases=[], masks_from={"name": "m", "sha256": ""}, **facts)
    return GeneratorBundle("", card, b"weights")
