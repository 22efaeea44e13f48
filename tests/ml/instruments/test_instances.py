import cv2
import numpy as np
import pytest

from ml.instruments.instances import InstanceFinder
from tests.ml.instruments.scenes import FIELD, HEIGHT, LEFT_PORT, RIGHT_PORT, TOP_PORT, WIDTH, shafts

find = InstanceFinder(FIELD)
MIDDLE = complex(WIDTH, HEIGHT) / 2


def assert_tips(instances, tips, within=3):
    assert len(instances) == len(tips)
    for tip in tips:
        assert min(abs(instance.tip - tip) for instance in instances) <= within


@pytest.mark.parametrize("degrees", range(0, 360, 15))
@pytest.mark.parametrize("round_field", [False, True])
def test_the_tip_is_found_from_every_side(degrees, round_field):
    ys, xs = np.indices(FIELD.shape)
    field = abs(xs + 1j * ys - MIDDLE) < 150 if round_field else FIELD
    tip = MIDDLE + 10 - 20j
    mask = shafts((MIDDLE + 500 * np.exp(1j * np.radians(degrees)), tip)) & field
    assert_tips(InstanceFinder(field)(mask), [tip])


@pytest.mark.parametrize(
    ("lines", "within"),
    [
        pytest.param([(LEFT_PORT, 130 + 120j), (RIGHT_PORT, 260 + 130j), (TOP_PORT, 190 + 70j)], 3, id="apart"),
        pytest.param([(LEFT_PORT, 195 + 90j), (RIGHT_PORT, 190 + 90j)], 11, id="tips touch"),
        pytest.param([(LEFT_PORT, 280 + 70j), (TOP_PORT, 170 + 180j)], 4, id="crossed"),
        pytest.param([(-50 + 60j, 200 + 60j), (-50 + 130j, 150 + 130j)], 3, id="parallel"),
        pytest.param([(-50 + 100j, 16 + 100j)], 3, id="just coming in"),
        pytest.param([(-100 + 190j, 200 + 200j)], 4, id="along the rim"),
    ],
)
def test_instruments_are_told_apart(lines, within):
    assert_tips(find(shafts(*lines)), [tip for _, tip in lines], within)


@pytest.mark.parametrize("hidden", [slice(80, 120), slice(20, 60), slice(190, 220), slice(0, 50)])
def test_a_shaft_that_tissue_hides_in_part_is_one_instrument(hidden):
    mask = shafts((LEFT_PORT, 250 + 80j))
    mask[:, hidden] = False
    assert_tips(find(mask), [250 + 80j])


def test_the_tip_of_open_jaws_lies_between_them():
    jaws = shafts((150 + 100j, 200 + 85j), (150 + 100j, 200 + 115j), width=7)
    assert_tips(find(shafts((-50 + 100j, 155 + 100j)) | jaws), [200 + 100j])


def test_jaws_whose_hinge_is_out_of_view_are_one_instrument():
    assert len(find(shafts((-40 + 100j, 50 + 80j), (-40 + 100j, 50 + 120j), width=8))) == 1


def test_a_shaft_right_across_the_view_is_one_instrument_with_no_tip():
    (instance,) = find(shafts((LEFT_PORT, 500 + 20j)))
    assert not instance.tip_in_view


def test_specks_and_slivers_are_no_instruments():
    mask = np.zeros_like(FIELD)
    assert find(mask) == []
    mask[100:112, 100:112] = mask[:5, :5] = mask[150, 50:300] = mask[-4:, :200] = True
    assert find(mask) == []


@pytest.mark.parametrize("cell", [1, 4, 16, 64])
def test_any_mask_gives_finite_tips(cell):
    rng = np.random.default_rng(cell)
    for level in np.linspace(0, 1, 25):
        noise = cv2.resize(rng.random((HEIGHT // cell, WIDTH // cell)), (WIDTH, HEIGHT))
        instances = find(noise >= level)
        assert np.isfinite([[instance.base, instance.tip] for instance in instances]).all()
        assert sum(instance.area > 0 for instance in instances) == len(instances)


def test_no_large_labelled_instrument_is_lost(footage):
    """Uses real masks, with their jaws, clips and crossings."""
    for path in sorted(footage.glob("frames/val/*/instrument/*.png")):
        mask = cv2.resize(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (WIDTH, HEIGHT)) > 127
        largest = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, cv2.CC_STAT_AREA].max(initial=0)
        assert largest < 0.01 * mask.size or 1 <= len(find(mask)) <= 5, path.name
