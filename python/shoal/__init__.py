"""Elasticsearch as a pip install."""

# The engine is loaded when a name is first used. A program that only imports shoal, as pytest does
# wherever it is installed, pays nothing for it: not even for `typing`.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from shoal._exports import *  # noqa: F403
else:

    def __getattr__(name):
        if not name.startswith("_") or name in ("__all__", "__version__"):
            from shoal import _exports

            globals().update({each: getattr(_exports, each) for each in _exports.__all__})
            if name == "__all__" or name in _exports.__all__:
                return getattr(_exports, name)
        raise AttributeError(f"module 'shoal' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
