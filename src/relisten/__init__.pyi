from .als import ALS as ALS
from .compare import Comparison as Comparison
from .compare import compare as compare
from .compare import tune as tune
from .errors import InputError as InputError
from .errors import MemoryLimitError as MemoryLimitError
from .errors import ParameterError as ParameterError
from .errors import RelistenError as RelistenError
from .log.export import write as write
from .log.filters import filter_log as filter_log
from .log.log import Log as Log
from .log.read import read as read
from .log.sample import sample_users as sample_users
from .log.summary import inspect as inspect
from .scorers import Settings as Settings
from .services import ServiceError as ServiceError
from .services import fetch_lastfm as fetch_lastfm
from .services import fetch_listenbrainz as fetch_listenbrainz
from .simulation import simulate as simulate
from .uncertainty.beta import hdi as hdi
from .uncertainty.curves import playcount_curve as playcount_curve
from .uncertainty.curves import recency_curve as recency_curve
from .uncertainty.groups import GroupedSurface as GroupedSurface
from .uncertainty.listeners import cluster_users as cluster_users
from .uncertainty.listeners import typicality as typicality
from .uncertainty.probability.evaluation import (
    evaluate_listen_probability as evaluate_listen_probability,
)
from .uncertainty.probability.predict import listen_probability as listen_probability
from .uncertainty.surface import Surface as Surface
from .weights.evidence import Evidence as Evidence
from .weights.weigh import Weights as Weights
from .weights.weigh import weigh as weigh
