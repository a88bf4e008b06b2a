"""A workspace's Prefect deployments, their schedules, and the set-up for a team."""
