"""An automation that posts to a webhook when a run is promoted or locked, or a gate fails.

eval "$(chelate env)"
python -m chelate.deployments.webhook https://chat.lab.example/hooks/...
"""

import sys

from prefect import get_client
from prefect.blocks.webhook import Webhook
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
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
    with get_client(sync_client=True) as client:
        for earlier in client.read_automations_by_name(NAME):
            client.delete_automation(earlier.id)
        client.create_automation(AutomationCore(name=NAME, trigger=trigger, actions=[action]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    notify(sys.argv[1])
