"""The endpoints."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any

import polars as pl
from fastapi import Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from relisten.errors import ParameterError, RelistenError, UnknownIdError
from relisten.server import messages
from relisten.server.messages import Play, Problem, Ranked, Reason, Recommendations, Rows
from relisten.server.warnings import collected_warnings
from relisten.server.watch import WatchedModel

POLL_SECONDS = 0.5


def create_app(model: str | os.PathLike[str], allowed_hosts: Sequence[str] = ("*",)) -> FastAPI:
    """An ASGI app that serves the model file at `model`, and follows it when it is replaced."""
    watched = WatchedModel(model)

    async def follow() -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await asyncio.to_thread(watched.refresh)

    @asynccontextmanager
    async def following(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(follow())
        yield
        task.cancel()

    app = FastAPI(
        title="relisten",
        version=version("relisten"),
        lifespan=following,
        redoc_url=None,
        dependencies=[Depends(_one_value_each)],
        responses={"4XX": {"model": Problem, "description": "What is wrong with the request."}},
        exception_handlers={RelistenError: _refuse, RequestValidationError: _refuse},
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=messages.MAX_BODY_BYTES)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts, www_redirect=False)

    def listed(user: messages.Id | None, **options: Any) -> dict[str, Any]:
        with collected_warnings() as warnings:
            lists = watched.current.model.recommend(user, **options)
        return _rows(lists) | {"warnings": warnings}

    @app.get("/recommend", response_model=Recommendations)
    def recommend(query: Annotated[messages.UserQuery, Query()]) -> Any:
        """Items for a user. An unknown user gets trending items, marked so."""
        return listed(**dict(query))

    @app.post("/recommend", response_model=Recommendations)
    def recommend_for_history(request: messages.ListRequest) -> Any:
        """Items for a user, or for a history of plays, which is not stored."""
        if (request.user is None) == (request.history is None):
            raise ParameterError("Give either user or history.")
        options = dict(request)
        if request.history is not None:
            options["history"] = [dict(p) if isinstance(p, Play) else p for p in request.history]
        return listed(**options)

    @app.get("/similar", response_model=Rows[Ranked])
    def similar(query: Annotated[messages.SimilarQuery, Query()]) -> Any:
        """Items like this one."""
        return _rows(watched.current.model.similar(query.item, query.n))

    @app.get("/explain", response_model=Rows[Reason])
    def explain(query: Annotated[messages.ExplainQuery, Query()]) -> Any:
        """The user's past items that lead to this one, and how reliable their plays were."""
        return _rows(watched.current.model.explain(query.user, query.item, query.n))

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    @app.get("/health")
    async def health() -> messages.Health:
        """Which model is being served."""
        served, loaded = watched.current
        return messages.Health(
            status="stale" if watched.stale else "ok",
            method=served.method,
            users=len(served.users),
            items=len(served.items),
            end=served.end,
            loaded=loaded,
        )

    return app


def _rows(table: pl.DataFrame) -> dict[str, Any]:
    return {"items": table.to_dicts()}


async def _one_value_each(request: Request) -> None:
    """FastAPI would answer for the last value alone."""
    seen: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if seen.setdefault(name, value) != value and name not in ("allow", "deny"):
            raise ParameterError(f"{name} takes one value. Send a request for each.")


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        # FastAPI's own reply repeats the input, which may be huge, or a NaN that JSON cannot hold.
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:4])
        status, detail = 422, "; ".join(faults)
        if isinstance(error.body, bytes):
            detail = "Send the body as JSON, with the header content-type: application/json."
    else:
        status, detail = 404 if isinstance(error, UnknownIdError) else 400, str(error)
    return JSONResponse({"detail": detail[:1000].encode(errors="replace").decode()}, status)
