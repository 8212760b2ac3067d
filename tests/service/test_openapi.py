"""Schemathesis holds the running service to its own OpenAPI document."""

import os
import subprocess
import sys

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# More finds more, and takes minutes: FUZZ_EXAMPLES=100 pytest tests/service/test_openapi.py
EXAMPLES = os.environ.get("FUZZ_EXAMPLES")


def test_no_request_gets_a_500_or_a_reply_that_the_document_does_not_allow(deployment):
    api = deployment.migrate().start("api")
    phases = "examples,coverage,fuzzing,stateful" if EXAMPLES else "examples,fuzzing"
    options = {"header": f"Authorization: Bearer {api.key}", "checks": CHECKS, "phases": phases, "seed": 1}
    options |= {"max-examples": EXAMPLES or 5, "suppress-health-check": "all"}
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    command += [f"{api.url}/openapi.json", *(f"--{name}={value}" for name, value in options.items())]

    run = subprocess.run(command, cwd=deployment.folder, capture_output=True, text=True)

    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
