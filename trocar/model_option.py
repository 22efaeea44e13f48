"""The option by which `analyze` and `segment` choose their models."""

import click

model_option = click.option(
    "--model",
    "models",
    metavar="BUNDLE",
    multiple=True,
    help='A folder, a zip or "default". Repeat to pair two models: each class comes from the first that has it.',
)
