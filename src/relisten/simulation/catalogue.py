"""The simulated tracks: their clusters, artists, popularity and invented names."""

from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

_TRACKS_PER_ARTIST = 8
_NEW_RELEASES = 0.3

_ADJECTIVES = """Amber Ashen Bitter Borrowed Brass Broken Cobalt Copper Crooked Distant Drowsy
Electric Endless Faded Feral Gentle Gilded Glass Hidden Hollow Idle Indigo Ivory Late Lucid Marble
Midnight Narrow Neon Northern Pale Paper Quiet Restless Rusted Scarlet Silver Slow Velvet Wild"""
_PLAYERS = """Anchors Antlers Badgers Bakers Beacons Cadets Cousins Cranes Divers Drifters Engines
Ferrymen Finches Foxes Gardeners Herons Jackals Kites Lanterns Lodgers Magpies Mariners Moths
Otters Pilots Porters Radios Satellites Sparrows Tailors Tenants Voyagers Walruses Weavers"""
_THINGS = """Afternoon Avenue Balcony Bridge Carousel Coast Compass Daylight Echo Ember Fever
Garden Harbour Highway Horizon Island Letter Meadow Mirror Motel Orbit Orchard Parade Promise Rain
River Rooftop Season Shadow Signal Station Summer Thunder Tide Valley Waltz Window Winter"""


class Catalogue(NamedTuple):
    """Tracks in order of cluster and artist, so that each of those is a range of rows."""

    reach: NDArray[np.float64]
    """The total popularity of the rows before each row, and then of all."""
    cluster: NDArray[np.int64]
    cluster_start: NDArray[np.int64]
    artist: NDArray[np.int64]
    artist_start: NDArray[np.int64]
    length: NDArray[np.float64]
    """Seconds."""
    release: NDArray[np.float64]
    """Seconds from the start of the log; minus infinity for an old track."""


def invent_catalogue(
    items: int, popularity: float, period: float, rng: np.random.Generator
) -> tuple[Catalogue, pl.DataFrame]:
    """A catalogue of `items` tracks, and the item, artist and title of each of its rows."""
    artists = -(-items // _TRACKS_PER_ARTIST)
    clusters = max(1, round(artists**0.5))
    artist = np.arange(items) // _TRACKS_PER_ARTIST
    cluster = artist * clusters // artists
    # Fame belongs partly to the artist and partly to the track.
    fame = rng.standard_normal(artists)[artist] + rng.standard_normal(items)
    rank = np.argsort(np.argsort(fame))
    catalogue = Catalogue(
        reach=np.append(0.0, np.cumsum((1 + rank / 10) ** -popularity)),
        cluster=cluster,
        cluster_start=np.searchsorted(cluster, np.arange(clusters + 1)),
        artist=artist,
        artist_start=np.searchsorted(artist, np.arange(artists + 1)),
        length=np.round(rng.lognormal(np.log(210), 0.2, items)),
        release=np.where(rng.random(items) < _NEW_RELEASES, rng.random(items) * period, -np.inf),
    )
    names = pl.DataFrame(
        {
            "item": rng.permutation(items),
            "artist": _invent_names(artists, "The {} {}", _PLAYERS, rng).gather(artist),
            "title": _invent_names(items, "{} {}", _THINGS, rng),
        }
    )
    return catalogue, names


def _invent_names(count: int, pattern: str, nouns: str, rng: np.random.Generator) -> pl.Series:
    """`count` different names, numbered once the words run out."""
    stems = [pattern.format(*words) for words in product(_ADJECTIVES.split(), nouns.split())]
    serial = pl.lit(pl.Series(rng.permutation(max(count, len(stems)))[:count]))
    stem = pl.lit(pl.Series(stems)).gather(serial % len(stems))
    edition = serial // len(stems) + 1
    name = pl.when(edition == 1).then(stem).otherwise(pl.format("{} {}", stem, edition))
    return pl.select(name).to_series()
