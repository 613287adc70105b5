"""Renders the HTML report of an evaluation: one self-contained file, with its plots inside."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from jinja2 import Environment, StrictUndefined

from ...filters.cursor.predictor import DEFAULT_HORIZONS_MS, Predictor
from ...filters.cursor.prior import Prior
from ...filters.scoring import Evaluation
from ...filters.trace import Trace
from ...filters.training.stroke_fitting import FittedStroke
from . import plots, stroke_plots, tables
from .style import image_url


def render_page(
    evaluation: Evaluation,
    traces: Sequence[Trace],
    predictors: Mapping[str, Callable[[], Predictor]],
    strokes: Sequence[FittedStroke],
    prior: Prior,
) -> str:
    name = tables.featured(evaluation)
    shown_trace = max(traces, key=lambda trace: len(trace.scored_ticks()))
    drawings = {
        "horizon": partial(plots.by_horizon, evaluation),
        "person": partial(plots.by_person, evaluation),
        "calibration": partial(plots.calibration, evaluation),
        "replay": partial(
            plots.replayed, shown_trace, predictors[name], with_path=evaluation.with_path
        ),
        "strokes": partial(stroke_plots.fitted_strokes, strokes),
        "prior": partial(stroke_plots.prior_marginals, prior, strokes),
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(seconds=tables.seconds, ratio=tables.ratio_text)
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    *error_tables, coverage_table = tables.overall_tables(evaluation)
    return environment.from_string(template).render(
        evaluation=evaluation,
        name=name,
        horizons=DEFAULT_HORIZONS_MS,
        sessions=len(traces),
        anonymous_sessions=sum(trace.anonymous for trace in traces),
        model_lines=tables.model_lines(evaluation),
        unit=tables.person_or_session(evaluation),
        is_synthetic=any(trace.person.startswith("synthetic") for trace in traces),
        shown_trace=shown_trace.name,
        stroke_count=len(strokes),
        median_snr_db=median(stroke.snr_db for stroke in strokes) if strokes else None,
        images={key: image_url(draw) for key, draw in drawings.items()},
        error_tables=error_tables,
        coverage_table=coverage_table,
        people_tables=tables.people_tables(evaluation),
    )
