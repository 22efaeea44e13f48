"""Synthetic training from an unlabelled recording to a model, with a real worker."""

from uuid import UUID

from tests.ml.segment.toy_model import toy_model
from tests.ml.sim2real.material import TINY
from tests.trocar.served import Served, until
from tests.webapp.material import recording

SEGMENTER = """
name = "few steps"
classes = ["instrument"]
[network]
kind = "unet"
width = 4
[input]
width = 96
height = 64
[training]
steps = 2
batch = 2
checks = 1
keep = "last"
"""


def test_one_job_goes_from_a_case_to_a_model_across_a_cancel(tmp_path):
    toy_model(tmp_path / "toy").write_zip(tmp_path / "toy.zip")
    site = Served(tmp_path)
    site.add_admin()
    with site:
        model = site.upload("models", "bundle", tmp_path / "toy.zip")["id"]
        case = site.upload("cases", "video", recording(tmp_path / "case.mp4"), quick=True, model=model)["id"]
        body = {"cases": [case], "model": model, "settings": {"count": 4, "width": 160, "height": 128}}
        job = site.post("adaptations", json=body | {"gan_recipe": TINY, "recipe": SEGMENTER, "name": "new tool"})
        path = f"jobs/{job['id']}"
        until(lambda: "renders/sheet.jpg" in site.get(path)["files"] or site.get(path)["finished_at"])
        site.post(f"{path}/cancel")
        until(lambda: site.get(path)["state"] == "cancelled")
        site.post(f"{path}/resume")

        job, alias = site.succeeded(job), f"case-{UUID(case).hex[:12]}"
        result = job["result"]
        assert {"cyclegan/sheet.jpg", "translated/fidelity.csv", "curves.csv"} <= job["files"].keys()
        assert site.succeeded(site.get(f"datasets/{result['dataset']}")["job"])["result"]["frames"] == 4
        assert site.get(f"generators/{result['generator']}")["card"]["trained_cases"] == [alias]
        trained = site.get(f"models/{result['model']}")
        assert (trained["name"], trained["datasets"], trained["promoted"]) == ("new tool", [result["dataset"]], False)
        assert trained["card"]["scores"] == {} and alias in trained["card"]["trained_cases"]
        assert len(site.get("datasets")["results"]) == 2
