from .als import ALS as ALS
from .errors import InputError as InputError
from .errors import ParameterError as ParameterError
from .errors import RelistenError as RelistenError
from .simulation import simulate as simulate
