"""The work of each command, as a library: reading, fitting, scoring and writing."""
