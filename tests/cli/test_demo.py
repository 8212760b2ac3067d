import json
import re
import shutil
import subprocess

import httpx
import pytest

from tests.postgres import free_port
from tests.processes import Deployment, wait_until


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_demo_prints_a_command_that_repeats_its_answer_and_stops_its_service(tmp_path):
    deployment, port, log = Deployment(tmp_path), free_port(), tmp_path / "demo.log"
    command = [*deployment.command, "demo", "--port", str(port), "--scale", "0.05", "--epochs", "1"]
    with log.open("w") as file:
        demo = subprocess.Popen(command, env=deployment.env, cwd=tmp_path, stdout=file, stderr=file)
    try:
        wait_until(lambda: "A drive to replay" in log.read_text() or demo.poll() is not None, timeout_s=600)
        printed = log.read_text()
        assert demo.poll() is None, printed
        curl = re.search(r"^curl .*", printed, re.MULTILINE)[0]
        position = json.loads(subprocess.check_output(f"{curl} --silent --noproxy '*'", shell=True))["position"]
        assert f"Located at  {position['lat']:.6f}, {position['lon']:.6f}" in printed
        assert re.search(r"True error +[\d.]+ m", printed)
        assert deployment.key not in printed
        assert "cfx_" not in printed
    finally:
        demo.terminate()
    assert demo.wait(40) == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False)
