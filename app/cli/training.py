"""`cellfix train` and `cellfix jobs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import output, remote, reports
from app.cli.option_pairs import OptionPairs, named_options
from app.cli.remote import Json, Key, OfSite, Site, Url, connect
from app.cli.wording import STAGES
from models.options import Effort, RecipeName

if TYPE_CHECKING:
    from cellfix import Client
    from cellfix.shapes import Job

group = typer.Typer(name="jobs", cls=remote.ListsByDefault, help="List, watch or cancel training jobs.")

JobId = Annotated[str, typer.Argument(metavar="ID")]


def train(
    site: Site = None,
    effort: Annotated[Effort | None, typer.Option(help="Time to spend on accuracy. By default normal.")] = None,
    recipe: Annotated[RecipeName | None, typer.Option(help="By default standard.")] = None,
    square_m: Annotated[float | None, typer.Option(help="The width of a square. By default 15.")] = None,
    epochs: Annotated[int | None, typer.Option(help="By default, --effort decides.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default 0.")] = None,
    option: OptionPairs = None,
    wait: Annotated[bool, typer.Option(help="Follow the job to its end.")] = True,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Train a model on a site's surveys, and show its report."""
    options = named_options(option, effort=effort, square_m=square_m, epochs=epochs, seed=seed)
    with connect(url, key) as client:
        job = client.train(remote.chosen_site(client, site), recipe, **options)
        if wait:
            _see_through(client, job, as_json)
        elif as_json:
            output.as_json(job)
        else:
            output.say(job["id"])


def follow(client: "Client", job: "Job") -> "Job":
    """Waits for a job under a progress bar; or, with no terminal, with a line for each stage."""
    told: set[str] = set()
    with output.progress() as bars:
        bar = bars.add_task("Training", total=1, detail="queued")

        def update(job: "Job") -> None:
            name = job["stage"] or job["state"]
            stage = STAGES.get(name, name)
            left = f", about {output.duration(job['eta_s'])} left" if job["eta_s"] else ""
            bars.update(bar, completed=job["progress"], detail=stage + left)
            if bars.disable and stage not in told:
                output.note(f"Training {job['progress']:4.0%}  {stage}")
            if job["notice"] and job["notice"] not in told:
                output.warn(job["notice"])
            told.update((stage, job["notice"] or ""))

        return client.wait(job, update)


def _see_through(client: "Client", job: "Job", as_json: bool) -> None:
    from cellfix import TrainingError

    try:
        job = follow(client, job)
    except KeyboardInterrupt:
        output.note(f"The job goes on. To stop it: cellfix jobs cancel {job['id']}")
        raise
    except TrainingError as error:
        if as_json:
            output.as_json(error.job)
        raise
    if as_json:
        output.as_json(job)
    elif job["model_id"]:
        reports.show_model(client.model(job["model_id"]))
    if job["not_activated_reason"]:
        output.warn(f"{job['not_activated_reason']}\nTo use it anyway: cellfix models activate {job['model_id']}")


@group.command("list")
def list_jobs(site: OfSite = None, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List jobs, newest first."""
    with connect(url, key) as client:
        jobs = client.jobs(site)
    if as_json:
        return output.as_json(jobs)
    rows = (
        (job["id"], job["site"], job["state"], f"{job['progress']:.0%}", output.when(job["created_at"])) for job in jobs
    )
    return output.table(("Id", "Site", "State", "Done", "Started"), rows, "No jobs. Start one with `cellfix train`.")


@group.command()
def watch(id: JobId, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Follow a job to its end, and show its report or why it failed."""
    with connect(url, key) as client:
        _see_through(client, client.job(id), as_json)


@group.command()
def cancel(id: JobId, url: Url = None, key: Key = None) -> None:
    """Stop a job."""
    with connect(url, key) as client:
        client.cancel(id)
    output.note(f"Cancelled job {id}.")
