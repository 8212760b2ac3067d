"""The DBOS queue, as the API and the workers both name it. It holds job ids; all else about a job is in `jobs`."""

from sqlalchemy.orm import Session

from app.database import database_url
from app.settings import Settings
from app.tables import Job, Site

APPLICATION = "cellfix"
QUEUE = "training"
WORKFLOW = "train"
# DBOS would otherwise hash the code, and a worker of a new release would leave the queued jobs alone.
VERSION = "1"


def queue_url(settings: Settings) -> str:
    return database_url(settings).render_as_string(hide_password=False)


def migrate_queue(settings: Settings) -> None:
    from dbos import DBOS

    DBOS.migrate(queue_url(settings))


def enqueue(session: Session, job: Job, site: Site) -> None:
    """In the transaction that stores the job, so that there is never one without the other."""
    from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions  # Only a process that trains pays for it.

    client = DBOSClient(
        system_database_engine=session.connection().engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        retry_connection_errors=False,
        lazy=True,
    )
    options = EnqueueOptions(
        queue_name=QUEUE,
        workflow_name=WORKFLOW,
        workflow_id=job.id,
        app_version=VERSION,
        queue_partition_key=str(site.id),
    )
    client.enqueue_in_transaction(session, options, job.id)
