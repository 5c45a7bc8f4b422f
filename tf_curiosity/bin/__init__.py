"""The command line: it parses flags and calls the library."""
