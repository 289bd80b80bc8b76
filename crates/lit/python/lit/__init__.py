"""The part of lit's Python interface that configurations use. irkit itself finds and runs the tests."""

from . import formats, util

__all__ = ["formats", "util"]
__version__ = "22.0.0"
__versioninfo__ = (22, 0, 0)
