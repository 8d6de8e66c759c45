"""Side-by-side timings. `make bench` runs them all; docs/speed.md has the method and the figures."""
