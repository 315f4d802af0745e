"""The first paper's Figure 3: BLEU against lag, by the k that a model was trained at."""

from pathlib import Path

from matplotlib.figure import Figure

from experiments.comparison import Judge
from experiments.evaluator import Evaluator
from experiments.systems import CURVE_KS, CURVES, MANY_K, SECOND_SEED


def plot_curves(evaluator: Evaluator, judge: Judge, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    styles = {
        system: (system.label, style) for system, style in zip(CURVES, ("C0o-", "C1s-", "C2^-"), strict=True)
    }
    for system, (label, style) in (styles | {SECOND_SEED: (f"{MANY_K.label}, second seed", "C0.:")}).items():
        scores = [evaluator.score(system, k) for k in CURVE_KS]
        axes.plot([score.lag.al for score in scores], [score.bleu for score in scores], style, label=label)

    lags = [evaluator.score(MANY_K, k).lag.al for k in CURVE_KS]
    values, lows, highs = zip(*(judge.bleu(MANY_K, k) for k in CURVE_KS), strict=True)
    axes.fill_between(lags, lows, highs, color="C0", alpha=0.12, linewidth=0, label="95% interval, many k")
    for k, lag, value in zip(CURVE_KS, lags, values, strict=True):
        axes.annotate(f"k={k}", (lag, value), xytext=(-6, 9), textcoords="offset points", ha="right")

    axes.set_title(evaluator.held_out.name, parse_math=False)
    axes.set(xlabel=f"Lag (AL, source {evaluator.score(MANY_K, CURVE_KS[0]).unit}s)", ylabel="BLEU")
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)
