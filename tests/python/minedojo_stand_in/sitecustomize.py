"""MineDojo needs numpy 1, and the tests' other packages need numpy 2."""

import numpy

numpy.__version__ = "1.26.4"
