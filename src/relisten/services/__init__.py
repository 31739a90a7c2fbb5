"""Harvesting of profiles, plays and loves from the Last.fm and ListenBrainz APIs."""

from relisten.services.errors import ServiceError
from relisten.services.fetch import fetch_lastfm, fetch_listenbrainz
from relisten.services.harvest import Harvest

__all__ = ["Harvest", "ServiceError", "fetch_lastfm", "fetch_listenbrainz"]
