"""The commands and their options. Each imports its work only when it runs, so help is instant."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from hyperloom import __version__
from hyperloom.cli.launch import leading
from hyperloom.cli.options import (
    Changes,
    ColumnOptions,
    Device,
    Encoding,
    Force,
    GroupCount,
    HeaderRows,
    Json,
    NoHeader,
    NoStructure,
    OptionalTable,
    Quiet,
    Run,
    Seed,
    SourceOptions,
    Table,
    TrainingOptions,
    option,
    with_shared_options,
)
from hyperloom.cli.terminal import reporting, say
from hyperloom.errors import counted
from hyperloom.workflows.sources import header_count

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def command(work: Callable[..., None]) -> Callable[..., None]:
    """Register a command, whose notices and errors are then printed."""
    expanded = with_shared_options(work)

    @functools.wraps(expanded)
    def run(**given: Any) -> None:
        # Only `fit` trains together with other processes.
        with reporting(given.get("quiet", False)), leading() if work is fit else nullcontext():
            expanded(**given)

    app.command()(run)
    return work


def _print_version(asked: bool) -> None:
    if asked:
        say(f"hyperloom {__version__}")
        raise typer.Exit


@app.callback()
def _hyperloom(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learning on hypergraphs: a table in, predictions and embeddings by id out."""
    from hyperloom.io.files import remembering_pipes

    context.with_resource(remembering_pipes())


@command
def demo(
    out: Annotated[Path, option("--out", "DIR", "Where to write.")] = Path("hyperloom-demo"),
    seed: Seed = 0,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Fit and predict on a generated shop's customers, with no download."""
    from hyperloom.cli.demo import run_demo

    run_demo(out, seed, device, quiet, force)


@command
def fit(
    table: Table,
    label: Annotated[str, option("--label", "COL", "The column to predict. Cells may be empty.")],
    out: Annotated[Path, option("--out", "DIR", "Where to write the answers and the model.")],
    sources: SourceOptions,
    columns: ColumnOptions,
    keywords: TrainingOptions,
    task: Annotated[
        str | None, option("--task", "NAME", "class, number or tags. Default: inferred.")
    ] = None,
    metric: Annotated[
        str | None, option("--metric", "NAME", "The score to aim for, such as accuracy or r2.")
    ] = None,
    unlabeled: Annotated[
        str | None,
        option("--unlabeled", "VALUE", 'A label that means unknown, or "" if none does.'),
    ] = None,
    split: Annotated[
        str | None, option("--split", "COL", "A column that marks rows as train, val or test.")
    ] = None,
    split_by: Annotated[
        str | None, option("--split-by", "COL", "Hold out rows with the same value together.")
    ] = None,
    time: Annotated[
        str | None, option("--time", "COL", "Hold out the latest rows, and answer them as new.")
    ] = None,
    text: Annotated[
        str | None, option("--text", "COL", "Learn from this text, and from no other column.")
    ] = None,
    model: Annotated[
        str,
        option(
            "--model",
            "NAME",
            "auto, hgnn, dhgnn, dual-view, chebyshev, spreading, gcn, hgnn+, hnhn, hypergcn, "
            "unigcnii, allset or ed-hnn; with --text, auto or hypergat.",
        ),
    ] = "auto",
    time_limit: Annotated[
        float | None, option("--time-limit", "SECONDS", "Stop training auto after this long.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint of a fit that was stopped.")
    ] = False,
    every: Annotated[
        float,
        typer.Option("--checkpoint-every", metavar="SECONDS", min=0, help="How often to save."),
    ] = 10,
    force: Force = False,
) -> None:
    """Learn from the labelled rows, and answer for all rows."""
    from hyperloom.cli.summary import print_fit
    from hyperloom.workflows.fit import FitOptions, fit_sources

    if time_limit is not None:
        keywords.setdefault("time_limit", time_limit)
    options = FitOptions(
        label=label,
        task=task,
        metric=metric,
        unlabeled=unlabeled,
        split=split,
        split_by=split_by,
        time=time,
        text=text,
        model=model,
        out=out,
        force=force,
        resume=resume,
        checkpoint_every=every,
    )
    result = fit_sources(sources._replace(table=table, **columns), options, keywords)
    print_fit(result)
    say(f"Wrote {', '.join(result.written_files())} into {out}")


@command
def predict(
    run: Run,
    out: Annotated[Path, option("--out", "FILE", "The answers: .csv, .parquet or .xlsx.")],
    sources: SourceOptions,
    table: OptionalTable = None,
    k: GroupCount = 10,
    text: Annotated[
        str | None, option("--text", "COL", "The texts. Default: the column that fit read.")
    ] = None,
    no_structure: NoStructure = False,
    separate: Annotated[
        bool,
        typer.Option(
            "--separate", help="The rows are a hypergraph of their own, with other groups."
        ),
    ] = False,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Answer for rows that the model has never seen."""
    from hyperloom.workflows.predict import predict_to_file

    sources = sources._replace(table=table)
    answers = predict_to_file(run, sources, out, force, device, no_structure, text, k, separate)
    n_rows = answers["id"].nunique() if "rank" in answers else len(answers)
    say(f"Wrote the answers for {counted(n_rows, 'row')} to {out}")


@command
def explain(
    run: Run,
    sources: SourceOptions,
    row_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="A row that fit read, or one of --table.")
    ] = None,
    table: Annotated[
        Path | None, option("--table", "FILE", "New rows, as predict takes them.")
    ] = None,
    text: Annotated[str | None, option("--text", "TEXT", "A new text, in place of ID.")] = None,
    no_structure: NoStructure = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Say why a row got its answer."""
    from hyperloom.cli.explain import run_explain

    run_explain(run, row_id, text, sources._replace(table=table), no_structure, device, as_json)


@command
def embed(
    out: Annotated[Path, option("--out", "DIR", "Where to write the vectors and the model.")],
    sources: SourceOptions,
    columns: ColumnOptions,
    keywords: TrainingOptions,
    table: OptionalTable = None,
    force: Force = False,
) -> None:
    """Make a vector for each row and each group, without labels."""
    from hyperloom.cli.summary import print_embed
    from hyperloom.workflows.embed import EmbedResult, embed_sources

    sources = sources._replace(table=table, **columns)
    with EmbedResult.folder(out, force, sources) as folder:
        (result := embed_sources(sources, keywords)).write(folder)
    print_embed(result)
    say(f"Wrote {', '.join(result.written_files())} into {out}")


@command
def recommend(
    out: Annotated[Path, option("--out", "DIR", "Where to write the lists and the model.")],
    sources: SourceOptions,
    columns: ColumnOptions,
    keywords: TrainingOptions,
    table: OptionalTable = None,
    k: GroupCount = 10,
    member_time: Annotated[
        str | None,
        option("--member-time", "COL", "A time column of --members. The latest are held out."),
    ] = None,
    force: Force = False,
) -> None:
    """Recommend to each row the groups that it is not in yet."""
    from hyperloom.cli.recommendations import print_recommend
    from hyperloom.workflows.recommend import RecommendResult, recommend_sources

    sources = sources._replace(table=table, **columns)
    with RecommendResult.folder(out, force, sources) as folder:
        (result := recommend_sources(sources, k, member_time, keywords)).write(folder)
    print_recommend(result)
    say(f"Wrote {', '.join(result.written_files())} into {out}")


@command
def similar(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="Any folder of results.")],
    row_id: Annotated[str, typer.Argument(metavar="ID", help="The row to compare with.")],
    count: Annotated[int, typer.Option("-k", metavar="N", min=1, help="How many rows.")] = 10,
    as_json: Json = False,
) -> None:
    """List the rows whose vectors are nearest to one row's."""
    from hyperloom.cli.similar import run_similar

    run_similar(run, row_id, count, as_json)


@command
def cluster(
    out: Annotated[Path, option("--out", "DIR", "Where to write the clusters and the model.")],
    sources: SourceOptions,
    columns: ColumnOptions,
    keywords: TrainingOptions,
    table: OptionalTable = None,
    clusters: Annotated[
        int | None,
        typer.Option("--clusters", metavar="K", min=1, help="How many. Default: it is chosen."),
    ] = None,
    force: Force = False,
) -> None:
    """Find communities of rows and name them, without labels."""
    from hyperloom.workflows.cluster import ClusterResult, cluster_sources

    if clusters is not None:
        keywords["n_clusters"] = clusters
    sources = sources._replace(table=table, **columns)
    with ClusterResult.folder(out, force, sources) as folder:
        (result := cluster_sources(sources, keywords)).write(folder)
    from hyperloom.cli.groups import print_clusters

    print_clusters(result)
    say(f"Wrote {', '.join(result.written_files())} into {out}")


@command
def rank(
    candidates: Annotated[
        str, option("--candidates", "FILE", "The proposed groups, in the form of --members.")
    ],
    out: Annotated[Path, option("--out", "DIR", "Where to write the scores and the model.")],
    sources: SourceOptions,
    columns: ColumnOptions,
    keywords: TrainingOptions,
    table: OptionalTable = None,
    force: Force = False,
) -> None:
    """Say how likely each proposed group is to be real."""
    from hyperloom.workflows.rank import RankResult, rank_sources

    sources = sources._replace(table=table, **columns)
    read = sources._replace(members=[*sources.members, candidates])
    with RankResult.folder(out, force, read) as folder:
        (result := rank_sources(sources, candidates, keywords)).write(folder)
    from hyperloom.cli.groups import print_ranking

    print_ranking(result)
    say(f"Wrote {', '.join(result.written_files())} into {out}")


@command
def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file, or a folder of results.")],
    no_header: NoHeader = False,
    header_rows: HeaderRows = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Show what a data or model file holds, and how it was read."""
    from hyperloom.cli.inspect import run_inspect

    run_inspect(file, encoding, as_json, header_count(no_header, header_rows))


@command
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="The hypergraph file to read.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Convert between hypergraph formats, by file ending."""
    from hyperloom.cli.convert import run_convert

    run_convert(source, target, encoding, force)


@command
def reproduce(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Leave it out for the list.")
    ] = None,
    recipe: Annotated[
        str,
        option(
            "--recipe",
            "ours|paper",
            "Whose settings to run: hyperloom's, or those that the model's authors published.",
        ),
    ] = "ours",
    runs: Annotated[
        int | None, typer.Option("--runs", metavar="N", min=1, help="How many seeds.")
    ] = None,
    variants: Annotated[
        bool,
        typer.Option(
            "--variants", help="Also run ablations and baselines, and compare them run by run."
        ),
    ] = False,
    changes: Changes = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Run a published experiment."""
    from hyperloom.cli.reproduce import list_experiments, run_experiment

    if name is None:
        list_experiments(recipe, as_json)
    else:
        run_experiment(name, recipe, runs, variants, changes or [], device, as_json)


def main() -> None:
    """Run the command line."""
    app(prog_name="hyperloom")
