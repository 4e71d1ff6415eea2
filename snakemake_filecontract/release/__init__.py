"""Discover, tables, publish and report, run from typed settings."""
