"""Speed, memory and width, measured beside the peers. docs/benchmarks.md has the results."""
