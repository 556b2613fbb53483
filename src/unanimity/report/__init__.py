"""Runs the notebooks, and turns what they show into a report."""
