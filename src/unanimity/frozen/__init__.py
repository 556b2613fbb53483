"""Classifiers frozen from a study, for patients who arrive later."""
