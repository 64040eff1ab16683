"""A harness for Cadenza-style challenges in hearing research.

Names load on first use, so that the command starts quickly and extras stay optional.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
