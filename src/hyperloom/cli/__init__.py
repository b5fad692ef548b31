"""The command line. It reads files, calls the public interface and prints."""

from hyperloom.cli.process import main

__all__ = ["main"]
