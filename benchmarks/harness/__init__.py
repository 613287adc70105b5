"""Real servers, links and slides, which the benchmarks and the tests share."""
