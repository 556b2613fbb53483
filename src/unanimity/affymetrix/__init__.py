"""Affymetrix expression arrays: their files, and RMA, GCRMA, MAS5 and MBEI."""
