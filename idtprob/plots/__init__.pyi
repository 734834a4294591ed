from .draws import posterior as posterior
from .intervals import forest as forest
from .rates import decisions as decisions
from .replays import predictive as predictive
