from .diagnostics import Diagnostics as Diagnostics
from .measures import Experience as Experience
from .reset import Reset as Reset
