import numpy as np
import pytest

from ml.analysis.report.curves import Curves
from tests.ml.analysis.report.made_up import frame_row


def test_a_short_curve_is_kept_as_it_is():
    curves = Curves()
    for frame, share in enumerate([0.25, None, 0.5]):
        curves.add(frame_row(frame, 7200 + frame / 25, "ok", blood_occupancy=share))
    curve = curves["blood_occupancy"]
    assert curve.time_s == pytest.approx([7200, 7200.04, 7200.08], abs=1e-4)
    for values in (curve.low, curve.mean, curve.high):
        np.testing.assert_array_equal(values, [0.25, np.nan, 0.5])


def test_twelve_hours_are_thinned_and_keep_each_peak_dip_and_gap():
    curves, odd = Curves(points=200), {5000: 900, 30001: 700, 20000: -400}
    for second in range(43200):
        rate = None if 10000 <= second < 12000 else odd.get(second, 10)
        curves.add(frame_row(second, second, "ok", blood_rate_px_s=rate))
    curve = curves["blood_rate_px_s"]
    assert 100 <= len(curve.time_s) <= 200
    assert curve.high[curve.high > 10].tolist() == [900, 700]
    assert curve.time_s[curve.high > 10] == pytest.approx([5000, 30001], abs=220)
    assert np.nanmin(curve.low) == -400
    assert np.nanmedian(curve.mean) == 10
    assert curve.time_s[np.isnan(curve.mean)][[0, -1]] == pytest.approx([10000, 12000], abs=440)


def test_no_rows_give_an_empty_curve():
    assert Curves()["temporal_iou"].time_s.size == 0
