"""Does a gene signature's verdict on a cancer patient survive the choice of preprocessing?

The names in `__init__.pyi` are imported on first use, so that `import unanimity` is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
