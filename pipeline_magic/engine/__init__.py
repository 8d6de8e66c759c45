"""What is stale and why, and the scheduler that brings it up to date. It reports through events."""
