"""Runs the benchmark programs and reports on them. docs/performance.md has the method."""
