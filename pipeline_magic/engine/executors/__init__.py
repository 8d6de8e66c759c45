"""What runners hand their nodes to. Shutting one down with `cancel_futures` stops what it is running."""
