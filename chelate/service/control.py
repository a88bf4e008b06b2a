"""Operations on the service itself."""

import os
from typing import Any

from prefect.settings import get_current_settings

from chelate.service.operations import Call, operation


@operation
def status(call: Call) -> dict[str, Any]:
    service, settings = call.service, get_current_settings()
    return {
        "running": True,
        "worker_pid": os.getpid(),
        "server_pid": service.server.pid if service.server else None,
        "api_url": settings.api.url,
        "ui_url": settings.ui_url,
        "active_runs": service.flow_runs.active(),
        "log": service.address.log,
    }


@operation
def ready(call: Call) -> dict[str, Any]:
    """The status, once the Prefect server answers."""
    call.service.flow_runs.client.hello()
    call.service.registry.start()
    return status(call)


@operation
def credentials(call: Call) -> dict[str, Any]:
    """Whoever has the server's password can approve a held run."""
    call.require_person("have the Prefect server's password")
    server = call.service.server
    return ready(call) | {"auth": server.auth if server else None}


@operation
def stop(call: Call) -> dict[str, Any]:
    """Cancels what is under way, and answers once everything is recorded."""
    call.service.stop()
    call.service.stopped.wait()
    return {"running": False, "worker_pid": os.getpid()}
