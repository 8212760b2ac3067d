"""What the client raises."""

from cellfix.shapes import Job, Problem


class CellfixError(Exception):
    """The base of the others."""


class UnreachableError(CellfixError):
    """No answer came, or one that is not from Cellfix."""


class ProblemError(CellfixError):
    """The service refused. `kind` is the last part of the problem's type, such as "not-located"."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem["detail"])
        self.problem = problem
        self.status = problem["status"]
        self.kind = problem["type"].rpartition(":")[2]


class TrainingError(CellfixError):
    """A job failed or was cancelled."""

    def __init__(self, job: Job) -> None:
        super().__init__(f"Training failed: {job['error']}" if job["state"] == "failed" else "Training was cancelled.")
        self.job = job
