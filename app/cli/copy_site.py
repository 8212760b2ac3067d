"""`cellfix copy-site`: moving from SQLite to PostgreSQL, or between any two databases."""

from typing import Annotated

import typer


def copy_site(
    source: Annotated[
        str, typer.Option("--from", help="The other database: a data folder, a SQLite file or a PostgreSQL URL.")
    ],
    sites: Annotated[list[str] | None, typer.Argument(help="The sites to copy. By default, all.")] = None,
) -> None:
    """Copy sites, with their surveys and models, from another database into this one."""
    from sqlalchemy.exc import ArgumentError, DBAPIError

    from app import launching
    from app.database import Database
    from app.problems import ProblemError
    from app.sites import copying

    settings = launching.read_settings()
    launching.migrate(settings)
    target = Database(settings)
    try:
        old = copying.open_source(source, settings, target)
        for name in sites or copying.site_names(old):
            site = copying.copy_site(old, target, name)
            print(f"Copied {name}: {site.scans:,} scans, active model {site.active_model_id or 'none'}.")
    except ProblemError as problem:
        raise SystemExit(problem.detail) from None
    except DBAPIError as error:
        raise SystemExit(f"Cannot copy: {error.orig}") from None
    except ArgumentError:
        raise SystemExit("--from is not a URL such as postgresql://user@host/database.") from None
