"""The plots: BLEU against lag, and latency against load."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, ScalarFormatter

from abreast.errors import InputError
from abreast.evaluation.scoring import Score


def check_plot_path(path: Path) -> None:
    """Called before the evaluation, so that a wrong path does not waste it."""
    formats = FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in formats:
        raise InputError("invalid_option", f"cannot plot to {path}: its name must end in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise InputError("invalid_option", f"cannot plot to {path}: the folder {path.parent} does not exist")


def plot_scores(scores: Sequence[Score], title: str, path: Path, policy: str = "wait-k") -> None:
    figure = Figure(figsize=(6.4, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    streamed = sorted((score for score in scores if score.k != "full"), key=lambda score: score.lag.laal)
    if streamed:
        axes.plot(
            [score.lag.laal for score in streamed], [score.bleu for score in streamed], "o-", label=policy
        )
    for score in scores:
        if score.k == "full":
            label = f"whole sentences (LAAL {score.lag.laal:.1f})"
            axes.axhline(score.bleu, color="gray", linestyle="--", label=label)
        else:
            axes.annotate(
                f"k={score.k}", (score.lag.laal, score.bleu), xytext=(6, -12), textcoords="offset points"
            )
    axes.set_title(title, parse_math=False)
    axes.set(xlabel=f"Lag (LAAL, source {scores[0].unit}s)", ylabel="BLEU")
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)


def plot_latencies(
    curves: Mapping[str, Sequence[tuple[int, float, float]]], limit_ms: float, path: Path
) -> None:
    """Each point is a number of speakers, with its median and its 95th percentile in milliseconds."""
    figure = Figure(figsize=(6.4, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        speakers, medians, tails = zip(*points, strict=True)
        (line,) = axes.plot(speakers, tails, "o-", label=f"{name}, p95")
        axes.plot(speakers, medians, ".:", color=line.get_color(), label=f"{name}, median")
    axes.axhline(limit_ms, color="gray", linestyle="--")
    axes.set(
        xlabel="Speakers", ylabel="From a word being due to its output (ms)", yscale="log", xlim=(0, None)
    )
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(ScalarFormatter())
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    for label in figure.legend(loc="outside upper center", ncols=2, fontsize="small").get_texts():
        label.set_parse_math(False)
    figure.savefig(path)
