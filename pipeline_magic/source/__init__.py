"""Which names a piece of Python binds, uses and changes. Shared by export and fingerprints."""
