"""Running a node in another process: what is sent, what happens there, and what comes back."""
