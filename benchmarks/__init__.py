"""Measurements of Foreslide beside its peers. docs/benchmarks.md has the results."""
