from tests.webapp.fixtures import *  # noqa: F403
