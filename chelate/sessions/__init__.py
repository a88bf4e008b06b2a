"""Kernels, shells and the agents' sessions that hold them. Nothing here knows of Prefect."""
