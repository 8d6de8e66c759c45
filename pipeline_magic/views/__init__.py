"""Plans and events in, text out: tables, progress and previews."""
