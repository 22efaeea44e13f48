"""The JSON Schema of report.json. Run this module to regenerate the published copy."""

import json
from pathlib import Path
from typing import Any

from ml.analysis.report.types import Report

PUBLISHED = Path(__file__).with_name("report.schema.json")


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Report.model_json_schema(mode="serialization")}


if __name__ == "__main__":
    PUBLISHED.write_text(json.dumps(schema(), indent=2) + "\n", "ascii")
