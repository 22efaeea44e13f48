"""Measures the speed and memory of an analysis. docs/performance.md gives the method. Needs ffmpeg and psutil."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
import psutil
from speed_stages import papers_seconds_a_frame, stage_costs

RATE, CLIP_S, CASE_S = 25, 20, 40
VIDEO_FILTER = f"setpts=2.4*PTS,fps={RATE},crop=400:316,scale=1920:1080,setsar=1,noise=alls=4:allf=t"


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: list[float]  # resident memory, sampled about ten times a second


def run(*command: object) -> Run:
    """Run a command and return its wall time, CPU time and memory samples."""
    started, cpu_before, mib = time.perf_counter(), _children_cpu(), []
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.NoSuchProcess):
            mib.append(process.memory_info().rss / 2**20)
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.1):
                raise click.ClickException(f"failed: {' '.join(map(str, command))}")
            return Run(time.perf_counter() - started, _children_cpu() - cpu_before, mib)


def _children_cpu() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def ffmpeg(*arguments: object) -> Run:
    return run("ffmpeg", "-v", "error", "-y", *arguments)


def trocar(*arguments: object) -> Run:
    return run(sys.executable, "-m", "trocar", *arguments)


def format_time_ratio(first: Run, second: Run) -> str:
    return f"{first.seconds / second.seconds:.2f} × ({first.cpu_seconds / second.cpu_seconds:.2f} × in CPU time)"


class Bench:
    """The benchmarks. Each name in ROWS is a method that yields rows of the table."""

    def __init__(self, footage: Path, inputs: Path) -> None:
        self._footage, self._inputs = footage, inputs
        self._baseline: Run | None = None

    def video(self, seconds: int) -> Path:
        """Return a 1080p video of the given length. One clip is encoded, and longer videos repeat it."""
        path, partial = self._inputs / f"{seconds}s.mp4", self._inputs / "partial.mp4"
        if not path.exists():
            if seconds == CLIP_S:
                source = self._footage / "clips/blood-suction.mp4"
                encoding = "-preset", "veryfast", "-b:v", "10M"
                ffmpeg("-i", source, "-t", CLIP_S, "-an", "-vf", VIDEO_FILTER, *encoding, partial)
            else:
                ffmpeg("-stream_loop", seconds // CLIP_S - 1, "-i", self.video(CLIP_S), "-c", "copy", partial)
            partial.rename(path)
        return path

    def analyse(self, seconds: int, *options: str) -> Run:
        video = self.video(seconds)
        with tempfile.TemporaryDirectory(dir=self._inputs) as out:
            return trocar("analyze", video, "--out", out, *options)

    def baseline(self) -> Run:
        self._baseline = self._baseline or self.analyse(CASE_S)
        return self._baseline

    def transcode(self) -> Iterator[tuple[str, str]]:
        """Yield result rows that compare an analysis with a plain ffmpeg transcode."""
        options = "-vf", "scale=1280:720", "-preset", "veryfast", "-crf", 23
        plain = ffmpeg("-i", self.video(CASE_S), *options, self._inputs / "transcoded.mp4")
        yield "Analysis with overlay, against a transcode", format_time_ratio(self.baseline(), plain)
        yield "Speed against real time", f"{CASE_S / self.baseline().seconds:.2f} ×"
        yield "Peak memory", f"{max(self.baseline().mib):.0f} MiB"

    def papers(self) -> Iterator[tuple[str, str]]:
        """Yield a result row that compares the time per frame with that of the papers' method."""
        theirs, ours = papers_seconds_a_frame(self.video(CLIP_S)), self.baseline().seconds / (CASE_S * RATE)
        yield (
            "Against the papers' way",
            f"{theirs / ours:.0f} × faster ({1000 * theirs:.0f} and {1000 * ours:.1f} ms a frame)",
        )

    def quick(self) -> Iterator[tuple[str, str]]:
        """Yield a result row that compares `--quick` with decoding alone."""
        decoding = ffmpeg("-i", self.video(3 * CASE_S), "-f", "null", "-")
        yield "Quick look, against decoding alone", format_time_ratio(self.analyse(3 * CASE_S, "--quick"), decoding)

    def longer(self) -> Iterator[tuple[str, str]]:
        """Yield result rows for the time and memory of a video ten times as long."""
        long = self.analyse(10 * CASE_S)
        yield "Time at ten times the length", format_time_ratio(long, self.baseline())
        yield "Memory at ten times the length", f"{max(long.mib) / max(self.baseline().mib):.2f} ×"

    def hour(self) -> Iterator[tuple[str, str]]:
        """Yield result rows for the time and memory of a one-hour video."""
        hour = self.analyse(3600)
        size = -(-len(hour.mib) // 4)
        peaks = (f"{max(hour.mib[start : start + size]):.0f}" for start in range(0, len(hour.mib), size))
        yield "An hour of video", f"{hour.seconds / 60:.1f} min ({hour.cpu_seconds / 60:.1f} min of CPU time)"
        yield "Peak memory in each quarter of that run", f"{', '.join(peaks)} MiB"

    def help(self) -> Iterator[tuple[str, str]]:
        """Yield a result row for the start-up time of `trocar --help`."""
        yield "`trocar --help`", f"{statistics.median(trocar('--help').seconds for _ in range(5)):.2f} s"

    def stages(self) -> Iterator[tuple[str, str]]:
        """Yield a result row for each pipeline stage's CPU time per frame."""
        costs = stage_costs(self.video(CLIP_S))
        for stage, seconds in costs.items():
            yield stage, f"{1000 * seconds:.1f} ms of CPU time a frame, {seconds / sum(costs.values()):.0%}"


ROWS = ("transcode", "papers", "quick", "longer", "hour", "help", "stages")


@click.command(help=__doc__)
@click.argument("footage", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("rows", nargs=-1, type=click.Choice(ROWS))
@click.option("--inputs", type=click.Path(path_type=Path), default="runs/speed", help="Folder for its test videos.")
def main(footage: Path, rows: tuple[str, ...], inputs: Path) -> None:
    inputs.mkdir(parents=True, exist_ok=True)
    bench = Bench(footage, inputs)
    click.echo("| | Measured |\n| --- | --- |")
    for row in rows or ROWS:
        for name, figure in getattr(bench, row)():
            click.echo(f"| {name} | {figure} |")


if __name__ == "__main__":
    main()
