"""The `trocar` command."""

import pkgutil
import signal
from importlib import import_module
from typing import Any

import click

from ml.errors import BadInput
from trocar import commands


class Commands(click.Group):
    """Finds its commands in `trocar.commands`, and shows bad input as one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        # Told to end, it ends as on Ctrl-C, and so removes its scratch folders, which hold patients' frames.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except BadInput as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:  # click ends quietly, as under `| head`
            raise
        except OSError as error:
            cause = error.strerror or str(error)
            raise click.ClickException(f"{error.filename}: {cause}" if error.filename else cause) from None
        finally:
            signal.signal(signal.SIGTERM, usual)


@click.group(cls=Commands)
@click.version_option(package_name="trocar")
def main() -> None:
    """Find instruments and bleeding in surgical recordings. For research and review; not a medical device."""
