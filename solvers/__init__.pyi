from .catalogue import registry as registry
from .minimax.programs import consistent_program as consistent_program
from .minimax.programs import fewest_violations_program as fewest_violations_program
from .problem import FitProblem as FitProblem
from .solutions import Interval as Interval
from .solutions import Posterior as Posterior
from .solutions import Refutation as Refutation
from .surrogate import surrogate_program as surrogate_program
