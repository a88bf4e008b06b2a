"""Prefect artifacts. They are sent from a queue, as task runs and logs are, so no run waits."""

import base64
import logging
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import ArtifactCreate
from prefect.context import get_settings_context
from prefect.utilities.context import get_task_and_flow_run_ids

from chelate.engine.ledger import Entry
from chelate.gates.report import Report
from chelate.reports.markdown import run_markdown
from chelate.tasks.holding import pause_for
from chelate.workspace.cache import Cache

_IMAGE = re.compile(r"!\[([^\]\n]*)\]\(([^)\n]*)\)")
_MOST_TEXT = 100_000
_MOST_IMAGE_BYTES = 300_000

# Python joins an executor's thread before it exits, so a short-lived worker loses nothing.
_queue = ThreadPoolExecutor(1, "artifacts")
_clients: dict[object, SyncPrefectClient] = {}


def publish_gate(entry: Entry, cache: Cache) -> None:
    result = entry.result
    _publish(result.skill, f"{result.status}: {result.skill}", lambda: _with_figures(entry, cache))


def publish_summary(report: Report) -> None:
    markdown = run_markdown(report)
    _publish("summary", f"{report.status}: {Path(report.root).name}", lambda: markdown)


def drain() -> None:
    _queue.submit(lambda: None).result()


def _publish(name: str, description: str, markdown: Callable[[], str]) -> None:
    task_run_id, flow_run_id = get_task_and_flow_run_ids()
    settings = get_settings_context()
    made = time.monotonic()

    def send() -> None:
        while pause := pause_for(time.monotonic() - made):
            time.sleep(pause)
        artifact = ArtifactCreate(
            type="markdown",
            key=re.sub(r"[^a-z0-9]+", "-", f"chelate-{name}".lower()).strip("-"),
            description=description,
            data=markdown(),
            task_run_id=task_run_id,
            flow_run_id=flow_run_id,
        )
        try:
            if (url := settings.settings.api.url) not in _clients:
                with settings.model_copy():
                    _clients[url] = get_client(sync_client=True)
            _clients[url].create_artifact(artifact)
        except Exception:
            logging.getLogger(__name__).exception("The artifact of %s was not stored", name)

    _queue.submit(send)


def _with_figures(entry: Entry, cache: Cache) -> str:
    """The UI cannot reach the workspace, so the first few small figures go into the text."""
    room = _MOST_IMAGE_BYTES

    def embedded(image: re.Match[str]) -> str:
        nonlocal room
        name = f"{entry.result.skill}/{unquote(image[2])}"
        file = Path(cache.file(entry.product.files.get(name, "none")))
        if not (name.endswith(".png") and file.is_file() and file.stat().st_size <= room):
            return f"(See `{name}`.)"
        room -= file.stat().st_size
        return (
            f"![{image[1]}](data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()})"
        )

    text = entry.markdown
    if len(text) > _MOST_TEXT:
        text = text[:_MOST_TEXT].rpartition("\n")[0] + "\n\nThe rest is in the gate's report.md."
    return _IMAGE.sub(embedded, text)
