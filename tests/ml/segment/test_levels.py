import numpy as np
import pytest
import torch

from ml.classes import CLASSES
from ml.segment.bundle import open_bundle
from ml.segment.card import Card, InputSpec, NetworkSpec
from ml.segment.engine import Segmenter
from ml.segment.export import normalise, write_bundle
from ml.segment.levels import CLEAR_BLACK, MAX_GAIN, WHITE, correct_levels
from ml.segment.networks import build

FIELD = np.s_[..., 20:-20]


def view(tissue=(0.66, 0.42, 0.33), blood=(0.45, 0.03, 0.04)):
    """Return an image of tissue with a pool of blood, between black borders."""
    picture = torch.zeros(1, 3, 96, 160)
    picture[FIELD] = torch.tensor(tissue)[:, None, None]
    picture[..., 24:72, 56:104] = torch.tensor(blood)[:, None, None]
    return picture


def add_smoke(picture, density, where=FIELD):
    picture = picture.clone()
    picture[where] += (0.6 - picture[where]) * density
    return picture


def test_a_clear_well_lit_view_is_left_alone():
    torch.testing.assert_close(correct_levels(view()), view(), atol=0.01, rtol=0)


@pytest.mark.parametrize("exposure", [0.3, 0.6])
def test_a_dim_view_is_restored(exposure):
    torch.testing.assert_close(correct_levels(view() * exposure), view(), atol=0.01, rtol=0)


@pytest.mark.parametrize("where", [FIELD, np.s_[...]], ids=["black-border", "smoky-border"])
@pytest.mark.parametrize("density", [0.25, 0.5])
def test_smoke_is_reduced_to_the_black_level_of_a_clear_view(density, where):
    lifted = correct_levels(add_smoke(view(), density, where))
    torch.testing.assert_close(lifted[FIELD], view()[FIELD], atol=CLEAR_BLACK * WHITE, rtol=0)


def test_levels_change_smoothly_with_smoke_and_dimming():
    frames = torch.cat([add_smoke(view(), share) * (1 - share) for share in np.linspace(0, 1, 200)])
    assert correct_levels(frames).diff(dim=0).abs().max() < 0.02


def test_pale_tissue_that_fills_the_view_does_not_take_the_colour_of_blood():
    red, green, _ = correct_levels(view(*[(0.8, 0.6, 0.55)] * 2))[0, :, 48, 80]
    assert green / red > 0.35


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_black_frame_stays_dark(noise):
    assert correct_levels(torch.rand(1, 3, 32, 32) * noise).max() <= MAX_GAIN * noise


def test_the_onnx_model_corrects_each_image_of_a_batch_separately(tmp_path):
    card = Card(name="tiny", classes=CLASSES, network=NetworkSpec(kind="unet", width=4), input=InputSpec(levels=True))
    network = build(card.network, len(CLASSES)).eval().requires_grad_(False)
    write_bundle(network, card, tmp_path)
    pictures = (torch.cat([view() * 0.3, add_smoke(view(), 0.5), view() * 0]) * 255).byte().permute(0, 2, 3, 1)
    found = Segmenter(open_bundle(tmp_path))(pictures.contiguous().numpy()).probabilities[CLASSES[0]]
    for spec, agrees in ((card.input, True), (InputSpec(), False)):
        expected = torch.cat([network(normalise(each, spec)).masks[:, 0].sigmoid() for each in pictures.split(1)])
        assert np.allclose(found, expected, atol=1e-5, rtol=0) == agrees


def test_a_card_without_levels_is_written_as_stored_checkpoints_have_it():
    assert InputSpec().model_dump().keys() == {"width", "height", "keep_shape", "mean", "std"}
    assert InputSpec.model_validate_json(InputSpec(levels=True).model_dump_json()).levels
