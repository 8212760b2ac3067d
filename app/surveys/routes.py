"""/surveys."""

from fastapi import Request, Response
from starlette.responses import StreamingResponse

from app.files import FILE_BODY, received_file, written_by_child
from app.keys.guards import Admin, Surveyor
from app.names import Id, SiteName
from app.paging import Page, Paged
from app.routing import api_router
from app.rows import find_locked, find_now, of_site
from app.service import Running
from app.sites import store
from app.surveys.shapes import DryRunReply, SurveyReply, UploadQuery
from app.tables import Survey

router = api_router("surveys")

_NOTHING_STORED = {"model": SurveyReply | DryRunReply, "description": "A survey with the same scans, or a dry run."}


@router.post("/surveys", status_code=201, responses={200: _NOTHING_STORED}, openapi_extra=FILE_BODY)
async def upload_survey(
    options: UploadQuery, caller: Surveyor, service: Running, request: Request, response: Response
) -> SurveyReply | DryRunReply:
    """Stores a file's scans in a site, all or none. Scans that the site already has are not stored again."""
    async with received_file(request) as upload:
        options = options.with_fields(upload.fields)
        name = options.name or upload.filename
        arguments = {"path": upload.file, "site": caller.site_or_default(options.site), "name": name}
        arguments |= options.for_reader()
        if options.dry_run:
            response.status_code = 200
            return DryRunReply(**await service.children.run("app.surveys.loading:try_survey", **arguments))
        survey, is_new = await service.children.run("app.surveys.loading:load_survey", **arguments)
    response.status_code = 201 if is_new else 200
    return SurveyReply.model_validate(survey)


@router.get("/surveys")
def list_surveys(caller: Surveyor, service: Running, paging: Paged, site: SiteName | None = None) -> Page[SurveyReply]:
    """Newest first."""
    with service.database.read() as session:
        surveys, cursor = paging.rows(session, of_site(Survey, site, caller), Survey.id)
    return Page(items=[SurveyReply.model_validate(survey) for survey in surveys], next=cursor)


@router.get("/surveys/{id}")
async def get_survey(id: Id, caller: Surveyor, service: Running) -> SurveyReply:
    return SurveyReply.model_validate(await find_now(service.database, Survey, id, caller))


@router.get("/surveys/{id}/export", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def export_survey(id: Id, caller: Surveyor, service: Running, request: Request) -> StreamingResponse:
    """Native CSV that uploads to the same scans."""
    survey = await find_now(service.database, Survey, id, caller)
    saved_as = {"Content-Disposition": f'attachment; filename="survey-{survey.id}.csv"'}
    return await written_by_child(request, "app.surveys.export:export_survey", "text/csv", saved_as, survey_id=id)


@router.delete("/surveys/{id}", status_code=204)
def delete_survey(id: Id, caller: Admin, service: Running) -> None:
    """Deletes the survey, and those of its scans that no other survey has. Models trained on it stay."""
    with service.database.write() as session:
        store.delete_survey(session, *find_locked(session, Survey, id, caller))
