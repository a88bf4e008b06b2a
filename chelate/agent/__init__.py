"""Agents' ways in: the MCP server, and a typed Python client with the same operations."""

from chelate.agent.client import Client

__all__ = ["Client"]
