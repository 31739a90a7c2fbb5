"""The command line. Its modules import little until a command runs, so that help is quick."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

from relisten.cli import (
    compare,
    demo,
    fetch,
    groups,
    logs,
    loves,
    models,
    probability,
    report,
    serve,
    training,
    uncertainty,
)
from relisten.cli.usage import PlainCommand
from relisten.errors import RelistenError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

COMMANDS = (
    demo.demo,
    logs.inspect,
    logs.convert,
    uncertainty.curve,
    uncertainty.weights,
    groups.groups,
    groups.typicality,
    probability.listen_probability,
    compare.compare,
    training.train,
    models.recommend,
    models.similar,
    models.explain,
    training.update,
    serve.serve,
    loves.loves,
    loves.tracks,
    report.report,
    logs.simulate,
)
for command in COMMANDS:
    app.command(cls=PlainCommand)(command)
app.add_typer(fetch.app, name="fetch")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"relisten {version('relisten')}")
        raise typer.Exit


@app.callback()
def _relisten(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Reliability measures, confidence weights and recommendations from listening logs.

    \b
    Examples:
      relisten demo
      relisten inspect plays.csv
      relisten train plays.csv -o music.relisten
      relisten recommend music.relisten --user 42
    """


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        from relisten.display import plain

        tqdm.write(plain(record.getMessage()), file=sys.stderr)


_NOTES = _Notes()


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error that the user can put right is a message and exit status 1."""
    # Looking through the libraries' objects for garbage, while they load and again on the way out,
    # would take a quarter of a small command's time.
    gc.set_threshold(2000, 10, 1000)
    atexit.register(gc.freeze)
    if arguments is None and not any(word.startswith("--own") for word in sys.argv):
        # If scikit-learn is installed, XGBoost spends over a second importing it. Only a user's own
        # code could need it.
        sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
    logger = logging.getLogger("relisten")
    logger.setLevel(logging.INFO)
    logger.addHandler(_NOTES)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every console has every letter.
    try:
        app(arguments, prog_name="relisten")
    except RelistenError as error:
        logger.error("Error: %s", error)
        sys.exit(1)
    except OSError as error:  # Such as a name that is too long, or a full disk under `> FILE`.
        logger.error(
            "Error: %s.",
            ": ".join(map(str, filter(None, [error.filename, error.strerror or error]))),
        )
        sys.exit(1)
    except UnicodeEncodeError as error:
        logger.error(
            "Error: %a is not valid text. Give arguments and file names in UTF-8.",
            error.object[:200],
        )
        sys.exit(1)
    except MemoryError:
        logger.error("Error: out of memory. Ask for less, or set --memory to work from disk.")
        sys.exit(1)
