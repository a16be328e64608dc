"""The application, and its OpenAPI document."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.routing import compile_path

from irisdex.core.errors import IrisdexError
from irisdex.core.limits import MAX_ARCHIVE_BYTES
from irisdex.engine.engine import Engine
from irisdex.gateway.console import add_console
from irisdex.gateway.guard import Guard
from irisdex.gateway.problems import Problem, ProblemResponse, documented, problem_for
from irisdex.gateway.routes import (
    administration,
    enrolments,
    galleries,
    health,
    jobs,
    recipes,
    recognition,
    reviews,
    streams,
    subjects,
)


def create_app(engine: Engine) -> FastAPI:
    MultiPartParser.spool_max_size = 2 * MAX_ARCHIVE_BYTES  # Past this, an upload would go to a temporary file.
    app = FastAPI(
        title="irisdex",
        version=version("irisdex"),
        summary="Enrol people by their irises, and recognise them.",
        # Those pages load scripts from other sites.
        docs_url=None,
        redoc_url=None,
        # Its spans and logs would carry paths with subjects' ids, and the values of invalid fields.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        exception_handlers=dict.fromkeys(
            (IrisdexError, HTTPException, RequestValidationError, WebSocketRequestValidationError), _refuse
        ),
    )
    app.add_middleware(Guard, engine=engine)
    app.include_router(health.router(engine))
    for module in (galleries, subjects, enrolments, recognition, jobs, recipes, reviews, administration):
        app.include_router(module.router, prefix="/v1", responses=documented(401, 403, 404, 413, 422, 429, 503))
    app.include_router(streams.router, prefix="/v1")
    add_console(app)
    app.openapi()["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    return app


async def _refuse(request: Request, error: Exception) -> ProblemResponse:
    response = problem_for(error)
    if response.status_code == 405:  # The router names only the methods of the first route that it finds.
        paths = request.app.openapi()["paths"]
        if methods := [m for path in paths if compile_path(path)[0].match(request.scope["path"]) for m in paths[path]]:
            response.headers["Allow"] = ", ".join(methods).upper()
    if call := getattr(request.state, "call", None):
        call.outcome = response.code
    return response
