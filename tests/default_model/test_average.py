import torch

from default_model.average import average
from ml.segment import networks
from ml.training.run import train
from tests.ml.training.tiny import drawn_samples, tiny_recipe


def test_each_weight_is_the_mean_and_no_score_is_inherited(tmp_path):
    datasets = [drawn_samples(tmp_path / "frames")]
    first = train(tiny_recipe(), datasets, tmp_path / "first")
    second = train(tiny_recipe(), datasets, tmp_path / "second", first)
    mean = average([first, second], tmp_path / "mean")
    weights = [torch.nn.utils.parameters_to_vector(networks.restore(m).parameters()) for m in (first, second, mean)]
    assert not torch.equal(weights[0], weights[1])
    torch.testing.assert_close(weights[2], (weights[0] + weights[1]) / 2)
    assert second.card.scores
    assert not mean.card.scores
