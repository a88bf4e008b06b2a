"""From inputs, configuration and manifests to the list of what a run will do."""
