import numpy as np
import pandas as pd
import pytest

from ml.analysis.report.log import FrameLog
from tests.ml.analysis.report.made_up import GEOMETRY, frame_row, pool


def logged(folder, rows):
    with FrameLog(folder, GEOMETRY) as log:
        for row in rows:
            log.add(row, pool(row.figures.blood_occupancy) if row.figures.blood_occupancy is not None else None)
    return log


def gaps(coverage):
    return [(round(gap.start_s, 3), round(gap.end_s, 3), gap.status) for gap in coverage.gaps]


def test_frames_csv_has_plain_numbers_and_keeps_missing_apart_from_zero(tmp_path):
    figures = {"blood_px": 2e7, "blood_occupancy": np.float32(1e-5), "blood_rate_px_s": -1e-9, "source_x": 100.0}
    logged(tmp_path, [frame_row(0, 0.0, "outside"), frame_row(1, 1 / 30, "ok", **figures, instrument_count=0)])
    assert (tmp_path / "frames.csv").read_text().splitlines() == [
        "frame,time_s,status,instrument_px,instrument_occupancy,blood_px,blood_occupancy,blood_rate_px_s,"
        "area_change_ratio,temporal_iou,flow_mean_px,flow_p95_px,direction_consistency,source_x,source_y,"
        "instrument_count",
        "0,0,outside,,,,,,,,,,,,,",
        "1,0.033333,ok,,,20000000,0.00001,0,,,,,,100,,0",
    ]
    table = pd.read_csv(tmp_path / "frames.csv")
    assert list(table.select_dtypes(exclude="number")) == ["status"]
    assert table.blood_px.isna().tolist() == [True, False]


def test_coverage_adds_up_to_the_case(tmp_path):
    statuses = ["outside"] * 20 + ["ok"] * 50 + ["no_picture"] * 10 + ["ok"] * 20
    log = logged(tmp_path, [frame_row(n, n / 10, status) for n, status in enumerate(statuses)])
    coverage = log.coverage(10)
    assert (coverage.measured_s, coverage.outside_s, coverage.no_picture_s) == pytest.approx((7, 2, 1))
    assert gaps(coverage) == [(0, 2, "outside"), (7, 8, "no_picture")]
    assert (coverage.analysed_frames, log.interval_s) == (100, 0.1)


def test_time_that_is_missing_from_the_file_is_not_measured(tmp_path):
    log = logged(tmp_path, [frame_row(n, n / 10, "ok") for n in (*range(20), *range(300, 320))])
    assert gaps(log.coverage(40)) == [(2, 30, "no_picture"), (32, 40, "no_picture")]
    assert log.interval_s == 0.1


def test_a_lost_start_is_not_measured(tmp_path):
    coverage = logged(tmp_path, [frame_row(n, n / 10, "ok") for n in range(60, 100)]).coverage(10)
    assert gaps(coverage) == [(0, 6, "no_picture")]


def test_a_time_lapse_has_no_holes(tmp_path):
    assert logged(tmp_path, [frame_row(n, n * 5, "ok") for n in range(4)]).coverage(20).measured_s == 20


def test_the_map_counts_only_measured_frames(tmp_path):
    shares = [0.1, None, 0.01, 0.01, None, 0.01]
    log = logged(
        tmp_path, [frame_row(n, n, "ok", blood_px=share, blood_occupancy=share) for n, share in enumerate(shares)]
    )
    assert log.blood_map[50, [60, 80, 150]].tolist() == [1, 0.25, 0]
