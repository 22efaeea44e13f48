"""The `trocar` command."""

import pkgutil
import signal
from importlib import import_module
from typing import Any

import click

from ml.errors import BadInput
from trocar import commands


class LazyGroup(click.Group):
    """A command group that loads `trocar.commands` on demand, and shows bad input as a one-line error."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        # Treat SIGTERM like Ctrl-C, so that temporary folders with patients' frames are removed.
        previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except BadInput as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:  # click exits silently on this, as with `| head`
            raise
        except OSError as error:
            cause = error.strerror or str(error)
            raise click.ClickException(f"{error.filename}: {cause}" if error.filename else cause) from None
        finally:
            signal.signal(signal.SIGTERM, previous_handler)


@click.group(cls=LazyGroup)
@click.version_option(package_name="trocar")
def main() -> None:
    """Find instruments and bleeding in surgical recordings. For research and review; not a medical device."""
