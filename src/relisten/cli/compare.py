"""`relisten compare`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import relisten as rl
from relisten.checks import expanded
from relisten.cli.options import Seed, given_only, names
from relisten.cli.reading import reads_log
from relisten.progress import note


def _writable(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or []:
        from relisten.compare.result import writer_for
        from relisten.formats.write import check_destination

        writer_for(path)
        check_destination(path)
    return paths


def _values(of: str) -> Any:
    return typer.Option(metavar="X", help=f"{of} to try in place of the protocol's. Repeatable.")


@reads_log
def compare(
    log: "rl.Log",
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            callback=_writable,
            help="Also write a .csv, .json, .md or .tex file. Repeatable.",
        ),
    ] = None,
    protocol: Annotated[
        Literal["default", "paper"] | None,
        typer.Option(help="paper is the experiment of Sguerra et al. (2025)."),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="deezer or lastfm. Implies --protocol paper."),
    ] = None,
    target: Annotated[
        Literal["new", "repeat", "all"],
        typer.Option(help="The items that steer the search and decide the verdict."),
    ] = "new",
    schemes: Annotated[list[str] | None, names("--schemes", "--scheme", help="Only these.")] = None,
    own: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:FUNCTION", help="Run this file and add its scheme."),
    ] = None,
    baselines: Annotated[bool, typer.Option(help="Include the simple baselines.")] = True,
    recommender: Annotated[bool, typer.Option(help="Include the default recommender.")] = True,
    trials: Annotated[int, typer.Option(help="Trials a scheme, in the default protocol.")] = 20,
    seeds: Annotated[int, typer.Option(help="Runs a scheme, in the paper protocol.")] = 10,
    alpha: Annotated[list[float] | None, _values("An α")] = None,
    epsilon: Annotated[list[float] | None, _values("An ε")] = None,
    factors: Annotated[list[int] | None, _values("A number of factors")] = None,
    penalty: Annotated[list[float] | None, _values("A penalty")] = None,
    iterations: Annotated[
        int | None, typer.Option(metavar="N", help="Of ALS.  [default: 8; paper protocol: 15]")
    ] = None,
    cuts: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="TIME TIME", help="Where validation and test begin."),
    ] = None,
    max_events: Annotated[
        int, typer.Option(help="A larger log is compared on a sample of its users.")
    ] = 10_000_000,
    seed: Seed = 0,
    resume: Annotated[bool, typer.Option(help="Go on from an interrupted run.")] = True,
) -> None:
    """Find the best weighting, and test whether the difference is real.

    \b
    Examples:
      relisten compare plays.csv -o result.json
      relisten train plays.csv --settings result.json -o music.relisten
      relisten compare plays.csv --protocol paper --preset deezer -o table.tex
    """
    options = given_only(**locals())
    paths = options.pop("output", [])
    options["own"] = [_own_scheme(given) for given in own or []]
    result = rl.compare(**options)
    print(result)

    for path in paths:
        result.save(path)
        note(f"Wrote {path}.")


def _own_scheme(given: str) -> Any:
    import runpy

    file, _, name = given.rpartition(":")
    if not (file.endswith(".py") and expanded(file).is_file()):
        raise rl.ParameterError(f"--own must be FILE.py:FUNCTION, and a file; not {given!r}.")
    function = runpy.run_path(str(expanded(file))).get(name)
    if not callable(function):
        raise rl.ParameterError(f"{file} has no function {name!r}.")
    return function
