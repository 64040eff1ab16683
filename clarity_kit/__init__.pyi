from .core.errors import ClarityKitError as ClarityKitError
from .core.errors import InputError as InputError
from .core.listener import Audiogram as Audiogram
from .core.listener import Listener as Listener
from .core.version import __version__ as __version__
from .metrics.haaqi import haaqi as haaqi
from .ratings.fit import fit_ordered_beta as fit_ordered_beta
