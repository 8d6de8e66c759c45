"""Files as people save them: each gives the clean file's result, or an error with the setting that does."""
