"""Computer vision and machine learning code. It imports neither Django nor Celery."""

import os

# ONNX Runtime sends telemetry to Microsoft on import, before its API can turn that off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# torch's threads spin while they wait for each other, which makes training many times slower beside an analysis.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
