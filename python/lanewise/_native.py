"""Functions that are declared here, with their types and docstrings, and implemented in the bindings."""

import inspect
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast, get_args

from lanewise import _core

_Function = TypeVar("_Function", bound=Callable[..., Any])


def native(declared: _Function) -> _Function:
    """Gives the bindings' function of the same name, which takes the parameters in the order that they have here.

    The keys of a `**` parameter's `TypedDict` come last, and are `None` unless they are given.
    """
    parameters = inspect.signature(declared).parameters.values()
    own = [parameter for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]
    keys = [key for rest in list(parameters)[len(own) :] for key in get_args(rest.annotation)[0].__annotations__]
    defaults = {parameter.name: parameter.default for parameter in own if parameter.default is not parameter.empty}
    names = [parameter.name for parameter in own] + keys
    positional = sum(parameter.kind != parameter.KEYWORD_ONLY for parameter in own)
    function: Any = _core.native(declared.__name__, names, defaults | dict.fromkeys(keys), positional, len(own))
    return cast(_Function, update_wrapper(function, declared))
