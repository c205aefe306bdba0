"""Keyword arguments and their documentation, from the library's descriptors."""

import inspect
import textwrap
from collections.abc import Callable, Container
from typing import Any, TypeVar

from . import _native

T = TypeVar("T")


def format_entry(heading: str, text: str) -> str:
    return heading + "\n" + textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")


def add_options(
    shared_parameters: str, method: str | None = None, excluded: Container[str] = ()
) -> Callable[[type[T]], type[T]]:
    """Puts the options of `method`, or of every method, in place of `**options` in a class's signature and docstring.

    scikit-learn finds parameters in the signature, so `get_params`, `clone` and searches then know them.
    `shared_parameters` documents the parameters that the class has in common with others.
    """
    options = [option for option in _native.list_options(method) if option[0] not in excluded]

    def decorate(cls: type[T]) -> type[T]:
        target: Any = cls
        signature = inspect.signature(target.__init__)
        parameters = [it for it in signature.parameters.values() if it.kind != it.VAR_KEYWORD]
        parameters += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name, *_ in options]
        target.__init__.__signature__ = signature.replace(parameters=parameters)
        target._option_names = tuple(name for name, *_ in options)
        entries = "\n".join(format_entry(f"{name} : {kind}, optional", text + ".") for name, kind, text in options)
        methods = "\n".join(f"    - {name}: {summary}" for name, summary in _native.list_methods())
        # Docstrings are absent under `python -OO`.
        text = inspect.cleandoc(target.__doc__ or "").replace("{parameters}", inspect.cleandoc(shared_parameters))
        target.__doc__ = text.replace("{options}", entries).replace("    {methods}", methods)
        return cls

    return decorate
