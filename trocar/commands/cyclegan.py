from pathlib import Path
from typing import TYPE_CHECKING

import click

from trocar.options import EXISTING_PATH, source_options
from trocar.progress import progress_bar

if TYPE_CHECKING:
    from ml.sim2real.sources import Sources

TRANSLATED = "translated"


@click.command("cyclegan")
@click.argument("renders", type=EXISTING_PATH)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The run's folder.")
@click.option("--recipe", default="small", show_default=True, help="small, paper, or a TOML file.")
@click.option("--generator", type=EXISTING_PATH, help="Translate with this generator instead of training one.")
@source_options
def command(renders: Path, out: Path, recipe: str, generator: Path | None, sources: "Sources") -> None:
    """Make renders look like real frames.

    Trains a CycleGAN between RENDERS and the real frames, which need no labels, and then writes the translated
    dataset. Samples and curves appear in --out during training. The same command resumes a stopped run.
    """
    from ml.datasets.reading import open_dataset
    from ml.files import exclusive
    from ml.sim2real.gan.bundle import open_generator
    from ml.sim2real.gan.plan import check_domains, render_size
    from ml.sim2real.gan.recipe import GAN_RECIPES

    if generator and sources:
        raise click.UsageError("--generator is already trained, and takes no real frames")
    chosen, bundle = GAN_RECIPES.load(recipe), open_generator(generator) if generator else None
    with exclusive(out), open_dataset(renders) as samples:
        size = render_size(samples)
        if bundle is None:
            check_domains(chosen, size, sources)

        from ml.sim2real.gan.train import train_generator  # torch loads only once the input is known to be good
        from ml.sim2real.gan.translate import translate_set

        if bundle is None:
            with progress_bar("Training") as progress:
                bundle = train_generator(chosen, samples, sources, out, progress)
        with progress_bar("Translating") as progress:
            note = translate_set(bundle, samples, out / TRANSLATED, progress)
    reasons = "".join(f", {count} {reason}" for reason, count in sorted(note.dropped.items()))
    click.echo(f"{note.frames} frames in {out / TRANSLATED}; {sum(note.dropped.values())} dropped{reasons}")
