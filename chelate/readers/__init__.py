"""One reader for each kind of file. No skill parses these formats again."""
