"""The positioning science. It knows nothing of HTTP, SQL or the service."""

import os

# Unless told otherwise before it loads, ONNX Runtime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
