"""Results and run records on disk."""

from pipeline_magic.store.records import Output, Record
from pipeline_magic.store.store import Store

__all__ = ["Output", "Record", "Store"]
