"""Node cells to nodes, and notebooks to modules. It is told the dataset names that it needs."""
