import os
import re
import time

from app.web.sign_in import VALID_S, sign_in_link


def exchange(server, link):
    return server.client_with(link.partition("#sign-in=")[2]).post("/sign-in")


def test_the_link_that_serve_prints_gives_the_key_once_and_does_not_hold_it(server):
    link = re.search(r"http\S+#sign-in=\S+", server.log())[0]
    assert link.startswith(f"{server.url}/#")
    assert exchange(server, link).json() == {"key": server.key}
    assert exchange(server, link).status_code == 401
    assert server.key not in server.log()


def test_an_old_or_invented_code_gives_nothing(server, shared):
    folder = shared.settings.data_dir / "sign-in"
    before = set(folder.iterdir())
    link = sign_in_link(shared.settings, server.url)
    (file,) = set(folder.iterdir()) - before
    assert exchange(server, f"#sign-in={file.name}").status_code == 401
    os.utime(file, (0, time.time() - VALID_S - 1))
    for attempt in (link, "#sign-in=", "#sign-in=../cellfix.db"):
        assert exchange(server, attempt).status_code == 401


def test_only_the_pages_own_files_are_served(server):
    anyone = server.client_with(None)
    assert "script-src 'self';" in anyone.get("/").headers["content-security-policy"]
    assert anyone.get("/static/js/main.js").headers["content-type"].startswith("text/javascript")
    for path in ("%2e%2e/routes.py", "%2Fetc/hostname", "js", "a%00b"):
        assert anyone.get(f"/static/{path}").status_code == 404
