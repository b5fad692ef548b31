"""``hyperloom convert``."""

from pathlib import Path

from hyperloom.cli.outputs import check_targets
from hyperloom.cli.terminal import say
from hyperloom.errors import InputError, notify
from hyperloom.io.formats import format_of, read_records, write_records


def run_convert(source: Path, target: Path, encoding: str | None, force: bool) -> None:
    """Write the hypergraph in `source` to `target`, and say what that cannot hold."""
    kind = format_of(target)
    if target.exists() and source.exists() and target.samefile(source):
        raise InputError(f"{target} is the input file, and will not be replaced. Choose another.")
    check_targets([target], force)
    records = read_records(source, encoding)
    for repair in records.repairs:
        notify(repair)
    write_records(records, target)
    say(f"Wrote {target} ({kind.name})")
