"""Liveness, readiness and metrics."""

import asyncio
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from pydantic import BaseModel

from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.service import TheService
from gainwood.errors import NotReady

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/health", response_model=Health)
async def get_health() -> Reply:
    """The process is alive."""
    return json_reply({"status": "ok"})


@router.get("/ready", response_model=Health)
async def get_readiness(service: TheService) -> Reply:
    """Every process of the service has loaded its kernels and reached the database. A later outage leaves it ready."""
    if not (service.warm.is_set() and service.run_dir.all_ready()):
        raise NotReady(
            "The service is starting, or waits for its database. The first start compiles its kernels, which takes up "
            "to a minute."
        )
    return json_reply({"status": "ok"})


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(service: TheService) -> Reply:
    """In Prometheus's text format."""
    return Reply(await asyncio.to_thread(generate_latest, service.metrics), b"text/plain; version=0.0.4; charset=utf-8")
