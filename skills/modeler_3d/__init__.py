"""Audits, converts, merges and builds triangle meshes."""
