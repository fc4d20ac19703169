"""What `stackstudy ui` serves: MLflow's own site, with a script in its front page and a page for each report."""

import warnings
from importlib.resources import files
from pathlib import Path

from mlflow.exceptions import MlflowException
from mlflow.server import app as flask_app
from mlflow.server.handlers import initialize_backend_stores
from mlflow.store.tracking import DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route

from stackstudy.tracking.keys import KIND_TAG
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.ui.links import Links
from stackstudy.tracking.ui.reports import as_own_page

with warnings.catch_warnings(action="ignore"):  # of MLflow's use of Starlette, which no user can change
    from mlflow.server.fastapi_app import create_fastapi_app

FRONT_PAGE_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}
# Whoever can write to the store can write a report, so it gets no script, no network and an origin of its own.
REPORT_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "sandbox allow-downloads; default-src 'none'; img-src data:; style-src 'unsafe-inline'",
}


def build_site(store: Store) -> Starlette:
    """MLflow's server keeps its store in globals, so a process can build one site."""
    store.check_writable()
    initialize_backend_stores(store.uri, store.uri, DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH)
    script = files(__package__).joinpath("startup.js").read_text(encoding="utf-8")
    front = Path(str(flask_app.static_folder), "index.html").read_text(encoding="utf-8")
    front = front.replace("</head>", f"<script>{script}</script></head>")

    def front_page(_: Request) -> HTMLResponse:
        return HTMLResponse(front, headers=FRONT_PAGE_HEADERS)

    def report_page(request: Request) -> HTMLResponse:
        name = f"{request.path_params['name']}.html"
        try:
            run = store.client.get_run(request.path_params["run_id"])
        except MlflowException:
            raise HTTPException(404) from None
        logged = store.files(run.info.artifact_uri).find(name) if KIND_TAG in run.data.tags else None
        if logged is None:
            raise HTTPException(404)
        page = as_own_page(logged, f"/{Links(run.info.experiment_id).leaderboard}")
        return HTMLResponse(page, headers=REPORT_HEADERS)

    pages = [Route("/", front_page), Route("/reports/{run_id}/{name}.html", report_page)]
    return Starlette(routes=[*pages, Mount("", create_fastapi_app())])
