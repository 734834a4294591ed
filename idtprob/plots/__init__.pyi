from .cell_rates import threshold_fit as threshold_fit
from .draws import posterior as posterior
from .families import classes as classes
from .intervals import forest as forest
from .orders import hasse as hasse
from .rates import decisions as decisions
from .replays import predictive as predictive
from .simplex import credal_set as credal_set
