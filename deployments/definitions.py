"""Which deployments a workspace has, and registering them."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, get_args
from uuid import UUID

from prefect import Flow
from prefect._vendor.croniter import croniter
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.workers.process import ProcessWorker
from tzlocal import get_localzone_name

from chelate.flows.pipeline import pipeline
from chelate.flows.sweep import notebook, sweep
from chelate.plan.request import Project, SingleStage
from chelate.workspace.hashes import digest

# With a fixed anchor, deploying again does not shift an interval's times.
_ANCHOR = datetime(2020, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Definition:
    flow: Flow[Any, Any]
    name: str
    parameters: dict[str, Any]
    schedules: list[DeploymentScheduleCreate] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.flow.name}/{self.name}"


def definitions(project: Project) -> dict[str, Definition]:
    root = str(project.root)
    name = f"{re.sub(r'[^A-Za-z0-9_.]+', '-', project.root.name).strip('-')}-{digest(root)[:6]}"
    name = name.lstrip("-")
    return {
        "pipeline": Definition(pipeline, name, {"root": root}, _schedules(project)),
        **{
            stage: Definition(pipeline, f"{name}-{stage}", {"root": root, "stage": stage})
            for stage in get_args(SingleStage)
        },
        "notebook": Definition(notebook, f"{name}-notebook", {"root": root}),
        "sweep": Definition(sweep, f"{name}-sweep", {"root": root}),
    }


def register(client: SyncPrefectClient, definition: Definition, pool: str) -> UUID:
    """Create or update it. It ends with the definition's schedules and no others."""
    flow = definition.flow
    deployment_id = client.create_deployment(
        flow_id=client.create_flow(flow),
        name=definition.name,
        description=(flow.description or "").partition("\n")[0],
        parameters=definition.parameters,
        parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
        entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
        schedules=definition.schedules,
        work_pool_name=pool,
        pull_steps=[],
    )
    wanted = {schedule.slug for schedule in definition.schedules}
    for schedule in client.read_deployment_schedules(deployment_id):
        if schedule.slug not in wanted:
            client.delete_deployment_schedule(deployment_id, schedule.id)
    if wanted:  # The server would get to it by itself, but might miss the first minute's runs.
        client.request("POST", "/deployments/{id}/schedule", path_params={"id": deployment_id})
    return deployment_id


def ensure_pool(client: SyncPrefectClient, name: str) -> None:
    """Its type is `process`, so that a stock worker can serve it too."""
    try:
        client.read_work_pool(name)
    except ObjectNotFound:
        template = ProcessWorker.get_default_base_job_template()
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(
                WorkPoolCreate(name=name, type="process", base_job_template=template)
            )


def _schedules(project: Project) -> list[DeploymentScheduleCreate]:
    wanted = project.config.schedule
    if not (wanted.cron or wanted.interval):
        return []
    zone = wanted.timezone or get_localzone_name()
    schedules: dict[str, CronSchedule | IntervalSchedule] = {}
    if wanted.cron:
        try:
            schedules["cron"] = CronSchedule(cron=wanted.cron, timezone=zone)
            croniter(wanted.cron).get_next()  # type: ignore[no-untyped-call]
        except ValueError:
            message = f"{wanted.cron!r} is not a valid cron that ever comes, such as '0 6 * * *'"
            raise project.source.error((("schedule", "cron"), message)) from None
    if wanted.interval:
        schedules["interval"] = IntervalSchedule(
            interval=wanted.interval, anchor_date=_ANCHOR, timezone=zone
        )
    return [DeploymentScheduleCreate(schedule=s, slug=slug) for slug, s in schedules.items()]
