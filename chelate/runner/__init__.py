"""Runs skills: in warm child processes, under the breaker, through the cache."""
