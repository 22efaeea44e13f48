import json
import re
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

from ml.analysis.report.schema import PUBLISHED, schema
from ml.analysis.report.tables import EPISODE_COLUMNS
from ml.analysis.report.types import FRAME_COLUMNS, Report
from tests.ml.analysis.report.made_up import write_case


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    write_case(folder, episodes=4, outside=(0, 30), title="Łódź")
    return folder


def test_the_published_schema_is_that_of_the_types():
    assert json.loads(PUBLISHED.read_bytes()) == schema(), "run: python -m ml.analysis.report.schema"


def test_report_json_follows_the_schema_and_reads_back(results):
    content = (results / "report.json").read_text("ascii")
    jsonschema.validate(json.loads(content), schema())
    report = Report.model_validate_json(content)
    assert (report.format, report.title, report.episodes[0].mean_temporal_iou) == (2, "Łódź", 0.812346)
    assert pd.json_normalize(json.loads(content)["episodes"])["source.x"].tolist() == [600, 911, 1222, 633]


def test_the_schema_refuses_a_missing_key_and_allows_a_new_one(results):
    report = json.loads((results / "report.json").read_bytes()) | {"later": 1}
    jsonschema.validate(report, schema())
    del report["episodes"][0]["pattern"]
    with pytest.raises(jsonschema.ValidationError, match="pattern"):
        jsonschema.validate(report, schema())


def test_episodes_csv_agrees_with_the_report(results):
    table = pd.read_csv(results / "episodes.csv")
    assert table.episode.tolist() == [1, 2, 3, 4]
    assert list(table.select_dtypes(exclude="number")) == ["pattern", "evidence"]
    assert table.iloc[0].dropna().to_dict() == {
        **{"episode": 1, "start_s": 84, "end_s": 132, "duration_s": 48, "source_x": 600, "source_y": 500},
        **{"peak_s": 132, "pattern": "coherent", "max_area_px": 62208, "max_occupancy": 0.03},
        **{"peak_rate_px_s": 1.2e6, "mean_temporal_iou": 0.812346, "time_to_1pct_s": 0.4},
        **{"nearest_instrument": 1, "nearest_instrument_px": 80},
        **{"score": 0.3, "detected_s": 86, "evidence": "appeared persistent"},
    }


def test_with_no_episode_the_table_still_has_its_columns(tmp_path):
    write_case(tmp_path)
    table = pd.read_csv(tmp_path / "episodes.csv")
    assert (len(table), tuple(table)) == (0, EPISODE_COLUMNS)


def test_the_docs_name_every_column_and_key():
    documented = set(re.findall(r"`(\w+)`", (Path(__file__).parents[4] / "docs/results.md").read_text("utf-8")))
    keys = {key for part in (schema(), *schema()["$defs"].values()) for key in part["properties"]}
    assert {*keys, *EPISODE_COLUMNS, *FRAME_COLUMNS} - documented == set()
