"""``python -m hyperloom``."""

from hyperloom.cli import main

main()
