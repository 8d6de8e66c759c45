"""A function's arguments, whether or not its type hints can be evaluated."""

import inspect
from annotationlib import Format
from functools import partial

signature_of = partial(inspect.signature, annotation_format=Format.STRING)
argspec_of = partial(inspect.getfullargspec, annotation_format=Format.STRING)
