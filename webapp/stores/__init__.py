"""The file stores."""

from webapp.stores.base import Unreachable as Unreachable
