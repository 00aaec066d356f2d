"""Principal component analysis that is always right, and fast.

`__init__.pyi` lists the public names. Each is imported when it is first used.
"""

import lazy_loader

from prinax._util.forks import watch_forks as _watch_forks

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_watch_forks()  # now, since a fork may come before anything else is imported
