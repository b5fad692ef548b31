"""``hyperloom convert``."""

from pathlib import Path

from hyperloom.cli.terminal import say
from hyperloom.errors import notify
from hyperloom.io.atomic import check_target
from hyperloom.io.hypergraphs.formats import format_of, read_records, write_records


def run_convert(source: Path, target: Path, encoding: str | None, force: bool) -> None:
    """Write the hypergraph in `source` to `target`, and say what that cannot hold."""
    kind = format_of(target)
    check_target(target, force, [source])
    records = read_records(source, encoding)
    for repair in records.repairs:
        notify(repair)
    check_target(target, force)  # It may have appeared meanwhile.
    write_records(records, target)
    say(f"Wrote {target} ({kind.name})")
