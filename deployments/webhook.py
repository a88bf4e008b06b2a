"""An automation that posts to a webhook when a run is promoted or locked, or a gate fails.

eval "$(chelate env)"
python -m chelate.deployments.webhook https://chat.lab.example/hooks/...
"""

import sys
from contextlib import suppress

from prefect.automations import Automation
from prefect.blocks.webhook import Webhook
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import EventTrigger, Posture
from pydantic import SecretStr

NAME = "chelate-webhook"
_PAYLOAD = (
    '{"event": {{ event.event | tojson }}, "text": {{ event.payload.text | tojson }}, '
    '"details": {{ event.payload | tojson }}}'
)


def notify(url: str) -> None:
    """Create the automation, in place of an earlier one."""
    hook = Webhook(url=SecretStr(url), headers={"Content-Type": "application/json"})
    action = CallWebhook(block_document_id=hook.save(NAME, overwrite=True), payload=_PAYLOAD)
    trigger = EventTrigger(expect={"chelate.*"}, posture=Posture.Reactive, threshold=1)
    with suppress(ValueError):
        Automation.read(name=NAME).delete()
    Automation(name=NAME, trigger=trigger, actions=[action]).create()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    notify(sys.argv[1])
