"""All vision and learning. Imports neither Django nor Celery."""

import os

# ONNX Runtime reports to Microsoft as it starts, before its own switch can be reached.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# torch's threads spin while they wait for each other, which makes training many times slower beside an analysis.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
