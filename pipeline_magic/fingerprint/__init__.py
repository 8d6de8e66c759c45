"""The identity of code, values and files, and what a running node reads by itself."""
