"""Files and frames in, plain frames of events and feedback out.

    files -> containers (delimited, records, columnar) -> Table -> layouts -> Batch

`reader.read_batches` is the way in, and `write.write_table` the way out.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
