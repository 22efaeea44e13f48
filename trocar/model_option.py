"""The option by which `analyze` and `segment` choose their models."""

import click

model_option = click.option(
    "--model",
    "models",
    metavar="BUNDLE",
    multiple=True,
    help='A folder, a zip or "default". Give it twice to pair two models: the first that knows a class gives it.',
)
