"""The track's network: what it learns from, how it is trained, and how it is stored."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
