"""For testing a skill, the user's own too: run it in this process, or run the conformance kit."""

from chelate.testing.conformance import check_conformance
from chelate.testing.trial import Trial, try_skill

__all__ = ["Trial", "check_conformance", "try_skill"]
