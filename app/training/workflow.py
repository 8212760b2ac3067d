"""A job from start to end: copy the scans, run the recipe's stages, publish. Each stage is a DBOS step."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from dbos import DBOS

from app.monitoring.logs import log
from app.training.attempt import PUBLISH, SCANS, Attempt, LostJobError
from app.training.outages import is_outage, patiently
from app.training.trainer import Progress, TaskError, Trainer, TrainerDiedError
from models.errors import UntrainableError

# The shares of the progress bar before and after the recipe's stages.
SCANS_SHARE, PUBLISH_SHARE = 0.01, 0.02
# An estimate of the time left waits for this much progress to go by.
MIN_PROGRESS_FOR_ETA = 0.03


class Training:
    def __init__(self, attempt: Attempt, trainer: Trainer, max_tries: int) -> None:
        self._attempt = attempt
        self._trainer = trainer
        self._max_tries = max_tries
        self._span = (0.0, 0.0)  # The progress at which the present stage begins, and its share.
        self._first: tuple[float, float] | None = None  # A time and the progress then, to measure the pace from.

    def run(self) -> None:
        shares = self._step(SCANS, SCANS_SHARE, self._copy_scans)
        if not shares:
            return
        scale = (1 - SCANS_SHARE - PUBLISH_SHARE) / sum(share for _, share in shares)
        for stage, share in shares:
            if not self._step(stage, share * scale, partial(self._compute, stage, "run_stage", stage)):
                return
        self._step(PUBLISH, PUBLISH_SHARE, self._publish)

    def _copy_scans(self) -> list[tuple[str, float]]:
        """Later stages read only this copy, so uploads and deletions from now on do not reach the job."""
        self._compute(SCANS, "copy_scans")
        return list(self._call("stage_shares").items())

    def _compute(self, stage: str, task: str, *arguments: str) -> bool:
        # A worker may die after it stored an artefact and before DBOS noted the step.
        if not self._attempt.has_artefact(stage):
            self._attempt.store(stage, self._call(task, self._attempt.job_id, *arguments))
        return True

    def _publish(self) -> bool:
        while not self._attempt.publish(self._call("judge", self._attempt.job_id)):
            log.info("another model was activated meanwhile; judging again", extra={"job_id": self._attempt.job_id})
        log.info("job succeeded", extra={"job_id": self._attempt.job_id})
        return True

    def _step(self, stage: str, share: float, work: Callable[[], Any]) -> Any:
        """The work's result, which DBOS replays after a takeover; or None when the job is over for this worker."""
        self._span = sum(self._span), share

        def step() -> Any:
            with suppress(LostJobError):
                try:
                    return self._try(stage, work)
                except UntrainableError as error:
                    reason = str(error)
                except TaskError as error:
                    reason = f"Stage `{stage}` failed with {error}"
                except LostJobError:
                    raise
                except Exception as error:  # noqa: BLE001 - or the job would read `running` for ever
                    log.exception("stage failed", extra=facts)
                    reason = f"Stage `{stage}` failed with {type(error).__name__}. See the worker's log."
                self._attempt.fail(reason)
                log.warning("job failed", extra=facts)
                return None
            log.info("job was cancelled, deleted or taken over", extra=facts)
            return None

        facts = {"job_id": self._attempt.job_id, "stage": stage}
        return DBOS.run_step({"name": stage}, step)

    def _try(self, stage: str, work: Callable[[], Any]) -> Any:
        how = ""
        while (tries := self._attempt.begin(stage, self._span[0])) < self._max_tries:
            log.info("stage started", extra={"job_id": self._attempt.job_id, "stage": stage})
            try:
                return work()
            except TrainerDiedError as death:
                how = f" ({death})"
                log.error("the training process died", extra={"job_id": self._attempt.job_id, "how": str(death)})
        raise UntrainableError(
            f"The worker died {tries} times in stage `{stage}`{how}, most likely for want of memory. "
            "Give it more, or train with larger squares or fewer surveys."
        )

    def _call(self, task: str, *arguments: object) -> Any:
        return patiently(lambda: self._trainer.call(task, *arguments, report=self._report))

    def _report(self, stage: Progress) -> None:
        progress = self._span[0] + self._span[1] * stage.fraction
        try:
            self._attempt.report(progress, self._eta_s(progress, stage.fraction), stage.points)
        except Exception as error:
            if not is_outage(error):
                raise

    def _eta_s(self, progress: float, fraction: float) -> float | None:
        if self._first is None and fraction > 0:  # Not earlier: importing torch says nothing of the pace.
            self._first = time.monotonic(), progress
        if self._first is None or progress - self._first[1] < MIN_PROGRESS_FOR_ETA:
            return None
        return round((time.monotonic() - self._first[0]) / (progress - self._first[1]) * (1 - progress), 1)
