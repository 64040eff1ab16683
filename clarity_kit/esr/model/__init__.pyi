from .saved import Model as Model
from .saved import load_model as load_model
