"""A workload of tiny jobs of every kind, sent over HTTP as a script would send them."""

import threading
import time
from base64 import b64encode
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from itertools import chain, count

import requests
from django import db

from ml.analysis.plan import CHUNK_S
from tests.faults.checks import wait_for_jobs
from tests.ml.segment.toy_model import toy_model
from tests.ml.sim2real.material import TINY
from tests.trocar.served import until
from tests.webapp.material import labelled_zip, recording
from webapp.accounts.services import add_user, issue_token
from webapp.jobs import services
from webapp.jobs.models import ACTIVE, Job, Kind, State

MAX_ACTIVE_JOBS = 3
UPLOAD_CHUNKS = 8
TO_REDACT = "to redact"
TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}
RENDERS = {"count": 4, "width": 160, "height": 128}
SEGMENTER = """
name = "tiny"
classes = ["instrument"]
network = { kind = "unet", width = 4 }
input = { width = 96, height = 64 }
training = { steps = 12, batch = 2, checks = 4, keep = "last" }
"""


class Workload:
    def __init__(self, cluster, rng, light):
        self._url, self._rng, folder = f"{cluster.url}/api/v1", rng, cluster.folder
        self.user = add_user("ada", "theatre", role="admin")
        self._headers = {"Authorization": f"Token {issue_token(self.user, 'Tests')[1]}"}
        self._short = recording(folder / "short.mp4", seconds=4, bleeds_from=0.5).read_bytes()
        self._long = recording(folder / "long.mp4", seconds=1.6 * CHUNK_S, rate=1, bleeds_from=100).read_bytes()
        self._zip = labelled_zip(folder / "frames.zip").read_bytes()
        toy_model(folder / "toy").write_zip(folder / "toy.zip")
        self._model = self._post("models", files={"bundle": ("toy.zip", (folder / "toy.zip").read_bytes())})["id"]
        self.sent = self._short, self._long, self._zip
        self.cases, self.datasets, self.jobs, self.crashing, self.refused = {}, {}, set(), set(), Counter()
        self._used, self._allowed, self._uploads = defaultdict(set), threading.Event(), []
        self._rounds = [  # each needs what the one before has made
            [self.dataset, self.case, self.long_case, self.case_to_redact],
            [self.export, self.evaluation, self.render, self.frames, self.clip, self.plain_copy, self.redaction],
            *([] if light else [[self.cyclegan, self.adaptation], [self.translation, self.training]]),
        ]
        self._steps, self._light, self._first = list(chain(*self._rounds)), light, {}

    def run_each_once(self):
        for steps in self._rounds:
            jobs = {step.__name__: step() for step in steps}
            wait_for_jobs()
            self._first |= {name: Job.objects.get(pk=pk) for name, pk in jobs.items()}
            errors = list(Job.objects.exclude(error=None).values_list("kind", "error"))
            assert not errors, errors
        missing = set(Kind) - {Kind.ASSISTANCE} - {job.kind for job in self._first.values()}
        assert self._light or not missing, f"the workload has no job of the kinds {missing}"

    @contextmanager
    def submitting(self):
        def submit_jobs():
            for step in chain.from_iterable(self._rng.sample(self._steps, len(self._steps)) for _ in count()):
                self._allowed.wait()
                if ended.is_set():
                    return
                self._try(step)
                self._allowed.clear()

        ended = threading.Event()
        (thread := threading.Thread(target=submit_jobs, daemon=True)).start()
        yield
        ended.set()
        while thread.is_alive():
            self._allowed.set()
            thread.join(1)
        for upload in self._uploads:
            upload.join()

    def allow_one(self, only_if_idle=False):
        """Let the background thread submit one job, unless too many are active."""
        active = Job.objects.filter(state__in=ACTIVE).exclude(pk__in=self.crashing)
        if active.count() < (1 if only_if_idle else MAX_ACTIVE_JOBS):
            self._allowed.set()

    def start_an_upload(self):
        step = self.case if len(self._uploads) % 2 else lambda: self._upload_with_tus(self._short)
        self._uploads.append(threading.Thread(target=self._try, args=[step], daemon=True))
        self._uploads[-1].start()

    def submit_one_that_crashes(self):
        self.crashing.add(services.submit(self.user, Kind.DATASET_EXPORT, {}).pk)  # which the API would refuse

    def resume(self, job):
        self._post(f"jobs/{job.pk}/resume")

    def case(self, name="short"):
        form = {"files": {"video": ("short.mp4", self._short)}, "data": {"model": self._model, "name": name}}
        return self._record_upload(self.cases, self._post("cases", slowly=True, **form), self._short)

    def case_to_redact(self):
        """Upload a case that no other job uses, because a redaction deletes the case's clips and plain copy."""
        return self.case(TO_REDACT)

    def long_case(self):
        """Upload a case of two chunks, so that the other worker assists."""
        return self._upload_with_tus(self._long)

    def dataset(self):
        created = self._post("datasets", slowly=True, files={"archive": ("frames.zip", self._zip)})
        return self._record_upload(self.datasets, created, self._zip)

    def export(self):
        return self._job(f"datasets/{self._labelled[0]}/exports", format="coco")

    def evaluation(self):
        return self._job("evaluations", datasets=self._labelled, models=[self._model])

    def training(self):
        return self._job("trainings", datasets=self._labelled, recipe=SEGMENTER)

    def render(self):
        return self._job("renders", settings=RENDERS, **self._real)

    def cyclegan(self):
        return self._job("cyclegans", renders=self._renders, gan_recipe=TINY, **self._real)

    def translation(self):
        return self._job("translations", renders=self._renders, generator=self._first["cyclegan"].result["generator"])

    def adaptation(self):
        return self._job("adaptations", settings=RENDERS, gan_recipe=TINY, recipe=SEGMENTER, **self._real)

    def frames(self):
        case = self._analysed_case("frames")
        return self._job("offers", case=case, count=2, model=[self._model]) if case else self.case()

    def clip(self):
        case = self._analysed_case("clip")
        return self._job(f"cases/{case}/clips", start_s=1, end_s=3) if case else self.case()

    def plain_copy(self):
        case = self._analysed_case("plain copy")
        return self._job(f"cases/{case}/plain-copy") if case else self.case()

    def redaction(self):
        if not (case := self._analysed_case(TO_REDACT)):
            return self.case_to_redact()
        hide = [{"box": {"left": 8, "top": 8, "width": 40, "height": 24}}]
        [job] = self._post(f"cases/{case}/redactions", json={"hide": hide})["jobs"]
        self.jobs.add(job["id"])
        return job["id"]

    @property
    def _labelled(self):
        return [str(self._first["dataset"].dataset_id)]

    @property
    def _renders(self):
        return self._first["render"].result["dataset"]

    @property
    def _real(self):
        return {"datasets": self._labelled, "model": self._model}

    def _analysed_case(self, use):
        """Return an analysed case not yet used for `use`. A second request would give the same job or other frames."""
        done = Job.objects.filter(kind=Kind.ANALYSIS, state=State.SUCCEEDED, result__duration_s__lt=CHUNK_S)
        done = done.filter(case__title=TO_REDACT) if use == TO_REDACT else done.exclude(case__title=TO_REDACT)
        case = done.exclude(case__in=self._used[use]).values_list("case", flat=True).first()
        self._used[use] |= {case} - {None}
        return case and str(case)

    def _upload_with_tus(self, content):
        metadata = {"Upload-Length": str(len(content)), "Upload-Metadata": f"filename {b64encode(b'a.mp4').decode()}"}
        url = self._send("POST", f"{self._url}/uploads/", TUS | metadata).headers["Location"]
        path = f"{self._url}/uploads/{(pk := url.rstrip('/').rpartition('/')[2])}/"

        def send_next_chunk():
            with suppress(requests.RequestException):
                if (offset := int(self._send("HEAD", path, TUS).headers["Upload-Offset"])) == len(content):
                    return True
                chunk = content[offset : offset + len(content) // UPLOAD_CHUNKS + 1]
                self._send("PATCH", path, TUS | {"Upload-Offset": str(offset)}, data=chunk)
            return False

        until(send_next_chunk)
        return self._record_upload(
            self.cases, self._post("cases", json={"uploads": [pk], "model": [self._model]}), content
        )

    def _record_upload(self, uploads, created, content):
        uploads[created["id"]] = content
        self.jobs.add(created["job"]["id"])
        return created["job"]["id"]

    def _job(self, path, **body):
        self.jobs.add(pk := self._post(path, json=body)["id"])
        return pk

    def _post(self, path, **body):
        return self._send("POST", f"{self._url}/{path}/", {}, **body).json()

    def _send(self, method, url, headers, slowly=False, **body):
        request = requests.Request(method, url, self._headers | headers, **body).prepare()
        if slowly:
            request.body = _trickle(request.body)
        with requests.Session() as http:
            http.trust_env = False
            answer = http.send(request, timeout=120)
        if not answer.ok:
            raise requests.HTTPError(f"{method} {url}: {answer.text[:300]}", response=answer)
        return answer

    def _try(self, step):
        """Run a step and count its failure, without retrying. If it took effect anyway, its job is checked as usual."""
        try:
            step()
        except requests.HTTPError as error:
            self.refused[error.response.status_code] += 1
        except (requests.RequestException, db.Error):
            self.refused["no answer"] += 1
        db.connection.close()


def _trickle(body):
    """Yield a request body over most of a second, so that a fault can interrupt it."""
    for start in range(0, len(body), step := len(body) // UPLOAD_CHUNKS + 1):
        time.sleep(0.1)
        yield body[start : start + step]
