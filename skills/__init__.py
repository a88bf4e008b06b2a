"""The built-in skills. They are found and run exactly as a user's own skills are."""
