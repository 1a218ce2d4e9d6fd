"""The benchmark. Each module of `suites` times one part of Aegis."""
