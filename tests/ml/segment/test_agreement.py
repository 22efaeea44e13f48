import shutil

import pytest
import torch

from ml.errors import BadInput
from ml.segment import networks
from ml.segment.agreement import check_agreement
from ml.segment.bundle import CARD, WEIGHTS, open_bundle
from ml.segment.card import Card
from ml.segment.engine import Segmenter
from ml.segment.export import write_bundle
from ml.segment.selection import open_engine
from tests.ml.segment.toy_model import toy_model


def untrained(folder, seed, **network):
    torch.manual_seed(seed)
    card = Card(name="net", classes=["blood"], network={"width": 4, **network}, input={"width": 64, "height": 64})
    write_bundle(networks.build(card.network, 1), card, folder)
    return open_bundle(folder)


@pytest.mark.parametrize("network", [{"kind": "unet"}, {"kind": "eugnet", "second_input": True}])
def test_the_weights_of_another_training_are_noticed(tmp_path, network):
    check_agreement(ours := untrained(tmp_path / "ours", 0, **network))
    (ours.path / WEIGHTS).write_bytes(untrained(tmp_path / "other", 1, **network).read(WEIGHTS))
    with pytest.raises(BadInput, match="give different masks"):
        check_agreement(ours)


def test_the_default_model_agrees_with_itself_but_not_under_another_normalisation(tmp_path):
    check_agreement(default := open_bundle())
    changed = default.card.model_copy(update={"input": default.card.input.model_copy(update={"mean": (0.5, 0.5, 0.5)})})
    (shutil.copytree(default.path, tmp_path / "copy") / CARD).write_text(changed.model_dump_json(), "utf-8")
    with pytest.raises(BadInput, match="give different masks"):
        check_agreement(open_bundle(tmp_path / "copy"))


def test_a_bundle_with_no_weights_runs_its_graph_on_a_gpu_worker_too(tmp_path):
    assert isinstance(open_engine(toy_model(tmp_path / "toy"), "cuda"), Segmenter)
