"""Contract tests that every network must pass."""

import numpy as np
import pytest
import torch
from timm.models import VisionTransformer, register_model
from torch import nn
from torch.nn import functional as F

from ml.classes import CLASSES
from ml.segment.bundle import open_bundle
from ml.segment.card import Card, InputSpec, NetworkSpec
from ml.segment.engine import Segmenter
from ml.segment.export import normalise, write_bundle
from ml.segment.networks import build, load_network
from ml.training.metrics import confusion


@register_model
def tiny_transformer(**options):
    return VisionTransformer(
        32, 8, embed_dim=16, depth=4, num_heads=1, no_embed_class=True, reg_tokens=2, num_classes=0
    )


SPECS = {
    "unet": NetworkSpec(kind="unet", width=8),
    "eugnet": NetworkSpec(kind="eugnet", width=8),
    "eugnet-two-inputs": NetworkSpec(kind="eugnet", width=8, second_input=True),
    "light": NetworkSpec(kind="light", width=16, inside_head=True),
    "transformer": NetworkSpec(kind="transformer", width=32, encoder="tiny_transformer"),
    "light-other-encoder": NetworkSpec(kind="light", width=16, encoder="test_resnet"),
}
INPUT = InputSpec(width=64, height=32)
COLOURS = {"instrument": (190, 190, 200), "blood": (110, 10, 10)}


def tiny_set(count=4, height=32, width=64):
    """Return a few images of noisy tissue with a box of each class, and their labels."""
    rng = np.random.default_rng(0)
    pictures = rng.normal((200, 120, 110), 10, (count, height, width, 3)).clip(0, 255).astype(np.uint8)
    labels = np.zeros((count, len(CLASSES), height, width), np.uint8)
    for picture, masks in zip(pictures, labels, strict=True):
        for half, name in zip(rng.permutation(2), CLASSES, strict=True):
            top, left = rng.integers(height - 16), half * width // 2 + rng.integers(width // 2 - 20)
            masks[CLASSES.index(name), top : top + 16, left : left + 20] = 1
            picture[top : top + 16, left : left + 20] = COLOURS[name]
    return pictures, labels


def to_input(pictures):
    return normalise(torch.from_numpy(pictures), INPUT)


@pytest.fixture(scope="module", params=SPECS)
def spec(request):
    return SPECS[request.param]


@pytest.fixture(scope="module")
def network(spec):
    """Return a briefly trained network, so that its batch norms and outputs are not trivial."""
    torch.manual_seed(0)
    network = build(spec, len(CLASSES))
    pictures, labels = tiny_set()
    optimiser = torch.optim.Adam(network.parameters(), 1e-2)
    for _ in range(45):
        optimiser.zero_grad()
        logits = network(to_input(pictures)).masks
        F.binary_cross_entropy_with_logits(logits, torch.from_numpy(labels).float()).backward()
        optimiser.step()
    return network.eval().requires_grad_(False)


@pytest.mark.parametrize("size", [(32, 32), (33, 47), (100, 35), (7, 5)])
def test_it_takes_any_size(network, size):
    assert network(torch.zeros(1, 3, *size)).masks.shape == (1, len(CLASSES), *size)


def test_it_learns_a_tiny_set(network):
    pictures, labels = tiny_set()
    masks = network(to_input(pictures)).masks.numpy() > 0
    assert all(confusion(masks[:, n], labels[:, n]).dice > 0.9 for n in range(len(CLASSES)))


def test_every_weight_is_used(spec):
    network = build(spec, 1)
    sum(output.sum() for output in network(*torch.randn(2, 2, 3, 64, 64))[:2] if output is not None).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


def test_only_a_second_input_sees_the_previous_frame_and_it_defaults_to_the_frame(network, spec):
    image, other = to_input(tiny_set(2)[0]).split(1)
    alone = network(image).masks
    torch.testing.assert_close(network(image, image).masks, alone)
    assert torch.equal(network(image, other).masks, alone) != spec.second_input


def test_its_bundle_agrees_with_torch_at_any_batch_and_size(network, spec, tmp_path):
    write_bundle(network, Card(name="tiny", classes=CLASSES, network=spec, input=INPUT), tmp_path)
    segmenter, restored = Segmenter(open_bundle(tmp_path)), load_network(open_bundle(tmp_path)).eval()
    for shape in [(1, 32, 64), (3, 96, 64), (1, 64, 160)]:
        pictures = tiny_set(*shape)[0]
        previous = pictures[:, ::-1].copy()
        expected = network(to_input(pictures), to_input(previous))
        found = segmenter(pictures, previous)
        stacked = np.stack([found.probabilities[name] for name in CLASSES], axis=1)
        np.testing.assert_allclose(stacked, expected.masks.sigmoid(), atol=1e-4)
        if spec.inside_head:
            np.testing.assert_allclose(found.inside, expected.inside.sigmoid(), atol=1e-4)
        torch.testing.assert_close(restored(to_input(pictures), to_input(previous)).masks, expected.masks)


def test_the_papers_networks_have_their_stated_shape():
    with torch.device("meta"):
        unet, eugnet = (build(NetworkSpec(kind=kind, width=64), 1) for kind in ("unet", "eugnet"))
    assert [round(sum(p.numel() for p in net.parameters()) / 1e6, 1) for net in (unet, eugnet)] == [31.0, 7.4]
    assert [layer.p for layer in unet.modules() if isinstance(layer, nn.Dropout)] == [0.3, 0.3]
    _stem, *spatial = (c for c in eugnet.modules() if isinstance(c, nn.Conv2d) and c.kernel_size != (1, 1))
    assert all(c.groups == c.in_channels for c in spatial)
    assert {c.dilation[0] for c in spatial} == {1, 2, 4, 8}
