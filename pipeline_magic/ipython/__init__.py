"""The extension: magics, tags, displays and completion."""
