"""Exploring a finished study in JupyterLab."""
