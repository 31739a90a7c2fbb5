"""`relisten fetch`: harvest from Last.fm or ListenBrainz."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import relisten as rl
from relisten.cli.usage import PlainCommand

if TYPE_CHECKING:
    from relisten.services import Harvest

app = typer.Typer(
    help="Download profile counts, plays and loves from Last.fm or ListenBrainz.",
    no_args_is_help=True,
)

Users = Annotated[list[str], typer.Argument(metavar="USER...", help="User names on the service.")]
Output = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="FOLDER", help="The folder. Use it again to resume or to update."
    ),
]
MaxUsers = Annotated[
    int | None,
    typer.Option(help="Go outward through friends until this many users were looked at."),
]
MinLoves = Annotated[int, typer.Option(help="Fetch no history of a user with fewer loves.")]
MaxPlays = Annotated[int | None, typer.Option(help="Fetch no history of a user with more plays.")]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Another server that speaks this API.")
]
Rate = Annotated[
    float, typer.Option(help="Requests a second. The public service gets at most the default.")
]


@app.command(cls=PlainCommand)
def lastfm(
    users: Users,
    output: Output = Path("lastfm"),
    max_users: MaxUsers = None,
    min_loves: MinLoves = 0,
    max_plays: MaxPlays = None,
    base_url: BaseUrl = None,
    rate: Rate = 5,
) -> None:
    """Fetch from Last.fm, with the API key in the environment variable LASTFM_API_KEY.

    LASTFM_BASE_URL can stand in for --base-url.

    \b
    Examples:
      relisten fetch lastfm rj -o history
      relisten fetch lastfm rj --max-users 500 --min-loves 20 --max-plays 2000
    """
    _conclude(rl.fetch_lastfm(**locals()))


@app.command(cls=PlainCommand)
def listenbrainz(
    users: Users,
    output: Output = Path("listenbrainz"),
    max_users: MaxUsers = None,
    min_loves: MinLoves = 0,
    max_plays: MaxPlays = None,
    base_url: BaseUrl = None,
    rate: Rate = 1,
) -> None:
    """Fetch from ListenBrainz, with the token in LISTENBRAINZ_TOKEN if that is set.

    LISTENBRAINZ_BASE_URL can stand in for --base-url.

    \b
    Example:
      relisten fetch listenbrainz rob -o history
    """
    _conclude(rl.fetch_listenbrainz(**locals()))


def _conclude(harvest: "Harvest") -> None:
    typer.echo(harvest)
    if not harvest.complete:
        raise rl.ServiceError("Some users are incomplete. Run the same command again to continue.")
    if (harvest.users["status"] == "skipped").all():
        reasons = "; ".join(harvest.users["reason"].unique(maintain_order=True))
        raise rl.ServiceError(f"Nobody could be fetched: {reasons}.")
