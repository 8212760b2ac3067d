"""One method for each thing that the service does."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack, cast

from cellfix import shapes
from cellfix.errors import CellfixError, TrainingError
from cellfix.transport import File, OnProgress, Transport, file_body, given, route

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """`url` and `key` default to CELLFIX_URL and CELLFIX_KEY. Every method may raise a `CellfixError`.

    A file is given as a path, or as its bytes.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, timeout_s: float = 600) -> None:
        self.url = (url or os.environ.get("CELLFIX_URL") or DEFAULT_URL).rstrip("/")
        self._http = Transport(self.url, key or os.environ.get("CELLFIX_KEY"), timeout_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def is_ready(self) -> bool:
        try:
            self._http.content("GET", "/readyz")
        except CellfixError:
            return False
        return True

    def upload(
        self,
        file: File,
        site: str | None = None,
        *,
        name: str | None = None,
        on_progress: OnProgress | None = None,
        **reading: Unpack[shapes.FileOptions],
    ) -> shapes.Upload:
        """The same content again adds nothing, and gives the first survey with `is_new` false. Progress is in bytes."""
        if not name and not isinstance(file, bytes):
            name = "".join(filter(str.isprintable, Path(file).name))
        query = {"site": site, "name": name, **_file_query(reading)}
        with file_body(file, on_progress) as body, self._http.stream("POST", "/surveys", query, **body) as response:
            return cast(shapes.Upload, json.loads(response.read()) | {"is_new": response.status_code == 201})

    def dry_run(self, file: File, site: str | None = None, **reading: Unpack[shapes.FileOptions]) -> shapes.DryRun:
        """How an upload would be read. Nothing is stored."""
        query = {"site": site, "dry_run": True, **_file_query(reading)}
        with file_body(file) as body:
            return cast(shapes.DryRun, self._http.json("POST", "/surveys", query, **body))

    def surveys(self, site: str | None = None) -> list[shapes.Survey]:
        return self._http.items("/surveys", site=site)

    def survey(self, id: str) -> shapes.Survey:
        return cast(shapes.Survey, self._http.json("GET", route("surveys", id)))

    def export_survey(self, id: str) -> bytes:
        """Native CSV."""
        return self._http.content("GET", route("surveys", id, "export"))

    def delete_survey(self, id: str) -> None:
        self._http.content("DELETE", route("surveys", id))

    def train(
        self, site: str | None = None, recipe: str | None = None, **options: Unpack[shapes.Options]
    ) -> shapes.Job:
        """Returns as soon as the job is queued: see `wait`."""
        order = given({"site": site, "recipe": recipe, "options": given(options)})
        return cast(shapes.Job, self._http.json("POST", "/train", json=order))

    def wait(
        self, job: shapes.Job, on_update: Callable[[shapes.Job], object] | None = None, interval_s: float = 0.5
    ) -> shapes.Job:
        """The job once it has succeeded. Raises TrainingError if it fails or is cancelled."""
        while job["state"] in ("queued", "running"):
            time.sleep(interval_s)
            job = self.job(job["id"])
            if on_update:
                on_update(job)
        if job["state"] != "succeeded":
            raise TrainingError(job)
        return job

    def jobs(self, site: str | None = None) -> list[shapes.Job]:
        return self._http.items("/train", site=site)

    def job(self, id: str) -> shapes.Job:
        return cast(shapes.Job, self._http.json("GET", route("train", id)))

    def cancel(self, job_id: str) -> shapes.Job:
        return cast(shapes.Job, self._http.json("POST", route("train", job_id, "cancel")))

    def models(self, site: str | None = None) -> list[shapes.Model]:
        """Newest first, each report cut down to its single figures."""
        return self._http.items("/models", site=site)

    def model(self, id: str) -> shapes.Model:
        return cast(shapes.Model, self._http.json("GET", route("models", id)))

    def activate(self, model_id: str) -> shapes.Model:
        return cast(shapes.Model, self._http.json("POST", route("models", model_id, "activate")))

    def delete_model(self, id: str, *, force: bool = False) -> None:
        """The active model needs `force`: its site then stops answering."""
        self._http.content("DELETE", route("models", id), {"force": force})

    def evaluate(self, model_id: str, file: File, **reading: Unpack[shapes.FileOptions]) -> dict[str, Any]:
        """Scores a model on a geotagged file, which is not stored."""
        with file_body(file) as body:
            path = route("models", model_id, "evaluate")
            return dict(self._http.json("POST", path, _file_query(reading), **body))

    def locate(self, scans: Sequence[shapes.Scan], **choices: Unpack[shapes.LocateOptions]) -> shapes.Answer:
        """A window from elsewhere raises a ProblemError whose `kind` is "not-located"."""
        return cast(shapes.Answer, self._http.json("POST", "/locate", json=_request(scans, choices)))

    def locate_batch(
        self, windows: Sequence[Sequence[shapes.Scan]], **choices: Unpack[shapes.LocateOptions]
    ) -> list[shapes.Answer | shapes.Problem]:
        batch = {"requests": [_request(scans, choices) for scans in windows]}
        return list(self._http.json("POST", "/locate/batch", json=batch)["results"])

    def locate_image(self, scans: Sequence[shapes.Scan], **choices: Unpack[shapes.LocateOptions]) -> bytes:
        """The window's united-direct image, as PNG."""
        return self._http.content("POST", "/locate/image", json=_request(scans, choices))

    def locate_track(
        self,
        file: File,
        site: str | None = None,
        *,
        model_id: str | None = None,
        confidence: float | None = None,
        on_progress: OnProgress | None = None,
        **reading: Unpack[shapes.FileOptions],
    ) -> shapes.LocatedTrack:
        """Locates every scan of a log, with or without GPS. The result is GeoJSON. Progress is in scans."""
        query = {"site": site, "model_id": model_id, "confidence": confidence, **_file_query(reading)}
        lines: list[str] = []
        with file_body(file) as body, self._http.stream("POST", "/locate/track", query, **body) as response:
            total = int(response.headers["X-Scans"])
            for line in response.iter_lines():  # One for each scan, between a first and a last.
                if on_progress:
                    on_progress(min(len(lines), total), total)
                lines.append(line)
        return cast(shapes.LocatedTrack, json.loads("".join(lines)))

    def sites(self) -> list[shapes.Site]:
        return self._http.items("/sites")

    def site(self, name: str) -> shapes.Site:
        return cast(shapes.Site, self._http.json("GET", route("sites", name)))

    def delete_site(self, name: str) -> None:
        """With all its surveys and models."""
        self._http.content("DELETE", route("sites", name))

    def site_map(self, site: str, layer: Literal["tracks", "coverage", "signal"], **query: float | None) -> bytes:
        """GeoJSON. Squares take `square_m`; the signal takes a cell's `pci` and `earfcn`, or its `eci`."""
        return self._http.content("GET", route("sites", site, "map", layer), query)

    def model_map(self, model_id: str, layer: Literal["error", "survey-next"]) -> bytes:
        """GeoJSON."""
        return self._http.content("GET", route("models", model_id, "map", layer))

    def keys(self) -> list[shapes.Key]:
        return self._http.items("/keys")

    def create_key(
        self, scope: str, *, name: str | None = None, sites: Sequence[str] | None = None, rate_limit: int | None = None
    ) -> shapes.NewKey:
        """The only time that the secret is shown. `rate_limit` is in requests a minute."""
        wanted = given({"scope": scope, "name": name, "sites": sites, "rate_limit": rate_limit})
        return cast(shapes.NewKey, self._http.json("POST", "/keys", json=wanted))

    def revoke_key(self, id: str) -> None:
        self._http.content("DELETE", route("keys", id))


def _request(scans: Sequence[shapes.Scan], choices: Mapping[str, Any]) -> dict[str, Any]:
    return {"scans": list(scans), **given(choices)}


def _file_query(reading: shapes.FileOptions) -> dict[str, Any]:
    columns = reading.get("columns")
    return {**reading, "columns": json.dumps(dict(columns)) if columns else None}
