"""A study's lazy, cached results."""
