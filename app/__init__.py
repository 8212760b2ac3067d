"""The service: HTTP API, worker, command line and web page."""

import os

# Unless told otherwise before it loads, ONNX Runtime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
