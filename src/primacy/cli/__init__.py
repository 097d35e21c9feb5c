"""The command line: arguments in, files and messages out."""
