"""Runs hpxcl and its peers in turn, and compares them. docs/performance.md gives the method."""
