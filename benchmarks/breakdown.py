"""Where the engine's time goes, and what each technique buys. Run it on a quiet machine."""

import json
import os
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import onnxruntime
import typer

from abreast import Translator
from abreast.decoding.local.fusion import FusedModels
from abreast.options import Options
from abreast_models import DEFAULT_BASE, export_model, kernels, load_bundle, load_checkpoint, mirror
from abreast_models.config import Reading
from abreast_models.export import export_bundle
from benchmarks.workload import Source, Workload

_KINDS = {
    **dict.fromkeys(("Project", "ProjectRectified", "ProjectChosen"), "Matrix products with weights"),
    **dict.fromkeys(("Attend", "Store"), "Attention and its cache"),
}
_SEGMENTS = 20


def main(source: Source, to: str = "de", model: str = DEFAULT_BASE, k: int = 5, lines: int = 128) -> None:
    """Print three Markdown tables, for the engine in this process."""
    everything = Workload.read(source, to, k)
    workload = everything.sample(lines)
    with TemporaryDirectory() as folder:
        _report_shares(model, workload, Path(folder))
        _report_techniques(model, workload, Path(folder))
    _report_growth(model, everything)


def _speed(translator: Translator, workload: Workload) -> float:
    started, options = perf_counter(), Options(target=workload.target, k=workload.k)
    translator.engine.submit([" ".join(words) for words in workload.sentences], options, "manual").result()
    return workload.words / (perf_counter() - started)


def _report_shares(model: str, workload: Workload, folder: Path) -> None:
    """Of the operators' time alone, since the profiler slows all that lies between them."""
    sessions, open_session = [], onnxruntime.InferenceSession

    def open_profiled(graph: Path, options: Any, *arguments: Any, **keywords: Any) -> Any:
        options.enable_profiling, options.profile_file_prefix = True, str(folder / graph.stem)
        sessions.append(open_session(graph, options, *arguments, **keywords))
        return sessions[-1]

    with patch("onnxruntime.InferenceSession", open_profiled), Translator(model, threads=1) as translator:
        _speed(translator, workload)
    seconds: Counter[str] = Counter()
    for session in sessions:
        for event in json.loads(Path(session.end_profiling()).read_text()):
            if operator := event["args"].get("op_name"):
                seconds[_KINDS.get(operator, "Other operators")] += event["dur"] / 1e6
    print("| Work | Share of the operators' time |\n| --- | --- |")
    for kind, spent in seconds.most_common():
        print(f"| {kind} | {spent / seconds.total():.0%} |")


def _report_techniques(model: str, workload: Workload, folder: Path) -> None:
    forward = load_checkpoint(model)
    unwindowed = replace(forward, config=forward.config.model_copy(update={"reading": Reading(revise=1000)}))
    variants: dict[str, tuple[str | Path, AbstractContextManager[object]]] = {
        "The encoder's cache": (
            export_bundle(unwindowed, folder / "a", backward=mirror(forward)).folder,
            nullcontext(),
        ),
        "Batching": (model, patch("abreast.scheduling.scheduler.MAX_BATCH_ROWS", 1)),
        "int8, the shortlist and the kernels": (load_bundle(model, "float32").folder, nullcontext()),
        "The shortlist alone": (export_model(model, folder / "b", shortlists=False).folder, nullcontext()),
        "The kernels": (model, patch.dict(os.environ, {kernels.SWITCH: "off"})),
        "Lazy fusion": (model, patch.object(FusedModels, "_is_settled", return_value=False)),
    }
    print("\n| Technique | Words/s with | Without | Ratio |\n| --- | --- | --- | --- |")
    with Translator(model) as complete:
        _speed(complete, workload)
        for name, (bundle, change) in variants.items():
            with change, Translator(bundle) as variant:
                without = _speed(variant, workload)
            with_all = _speed(complete, workload)
            print(f"| {name} | {with_all:.0f} | {without:.0f} | {with_all / without:.1f} |", flush=True)


def _report_growth(model: str, workload: Workload) -> None:
    """Real sentences of over 53 words are few, so these are the longest that there are."""
    times: dict[int, list[float]] = {10: [], 50: []}
    with Translator(model) as translator:
        for words in sorted(workload.sentences, key=len)[-_SEGMENTS:]:
            with translator.stream(
                workload.target, k=workload.k, backward_weight=0, segment="manual"
            ) as stream:
                for count, word in enumerate(words[:53], 1):
                    started = perf_counter()
                    stream.send_words([word])
                    if stream.drain() and (place := round(count, -1)) in times and abs(count - place) <= 3:
                        times[place].append(1000 * (perf_counter() - started))
    early, late = median(times[10]), median(times[50])
    print("\n| Forward only, one stream | 10th word | 50th word | Ratio |\n| --- | --- | --- | --- |")
    counts = f"{len(times[10])} and {len(times[50])}"
    print(f"| Median ms, of {counts} words | {early:.1f} | {late:.1f} | {late / early:.2f} |")


if __name__ == "__main__":
    typer.run(main)
