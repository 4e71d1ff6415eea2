"""Trying, in one folder, what the guarantees rest on."""
