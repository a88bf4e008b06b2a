"""Starts a run when a workspace's inputs have changed and then settled."""

from __future__ import annotations

import logging
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

import watchfiles
from prefect.client.orchestration import SyncPrefectClient

from chelate.workspace.layout import ENGINE_FOLDERS
from chelate.workspace.patterns import base_of, matcher

if TYPE_CHECKING:
    from chelate.service.registry import Deployed

ON_CHANGE = "chelate.on-change"
"""The label of the runs that it starts."""


class Watch:
    def __init__(self, root: Path, deployed: Deployed, client: SyncPrefectClient) -> None:
        self._root = root
        self._deployed = deployed
        self._client = client
        self._stopped = threading.Event()
        self._begun = threading.Event()
        threading.Thread(target=self._watch, name="watch", daemon=True).start()
        self._begun.wait(5)  # A file that is saved right after `chelate deploy` must count.

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.is_set():
            try:
                self._follow()
            except Exception as problem:
                logging.getLogger(__name__).warning("Watching %s failed: %r", self._root, problem)
                self._stopped.wait(60)

    def _follow(self) -> None:
        bases = [self._root / base_of(pattern) for pattern in self._deployed.watched]
        # An editor replaces a file, which ends a watch on the file itself.
        folders = {next(p for p in (base, *base.parents) if p.is_dir()) for base in bases}
        changed_at = None
        for changes in watchfiles.watch(
            *folders,
            watch_filter=lambda _, file: self._is_input(Path(file)),
            stop_event=self._stopped,
            step=250,
            rust_timeout=500,
            yield_on_timeout=True,
        ):
            self._begun.set()
            if changes:
                changed_at = time.monotonic()
            elif changed_at and time.monotonic() - changed_at >= self._deployed.settle_seconds:
                changed_at = None
                self._client.create_flow_run_from_deployment(
                    self._deployed.pipeline, labels={ON_CHANGE: True}
                )

    def _is_input(self, file: Path) -> bool:
        if not file.is_relative_to(self._root) or file == self._root:
            return False
        path = file.relative_to(self._root)
        ours = path.parts[0] in ENGINE_FOLDERS or any(part[0] == "." for part in path.parts)
        wanted, excluded = matcher(self._deployed.watched), matcher(self._deployed.excluded)
        return bool(wanted.match(path.as_posix())) and not (ours or excluded.match(path.as_posix()))
