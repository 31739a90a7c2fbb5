from .options import Columns as Columns
from .reader import read_batches as read_batches
