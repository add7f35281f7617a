//! `learning-curve.svg`, for use outside the report.

use std::path::Path;

use anyhow::Result;
use lsi_artifacts::metrics::Metric;
use lsi_evaluate::Results;
use plotters::prelude::*;

use crate::measure::STEPS_AXIS;
use crate::training::learning_series;

const COLOURS: [RGBColor; 3] = [RGBColor(31, 119, 180), RGBColor(214, 96, 16), RGBColor(130, 130, 130)];

pub(crate) fn draw(metrics: &[Metric], results: &Results, path: &Path) -> Result<()> {
    let (measure, series) = learning_series(metrics, results);
    let heights =
        measure.range(series.iter().flat_map(|series| &series.points).map(|(_, height)| height.mean));
    let end = series.iter().flat_map(|series| &series.points).map(|(step, _)| *step).fold(1.0, f64::max);

    let canvas = SVGBackend::new(path, (720, 400)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart =
        (ChartBuilder::on(&canvas).margin(16).margin_right(32).x_label_area_size(44).y_label_area_size(52))
            .build_cartesian_2d(0.0..end, heights)?;
    let whole = |value: &f64| format!("{value:.0}");
    (chart
        .configure_mesh()
        .x_desc(STEPS_AXIS)
        .y_desc(measure.axis())
        .x_label_formatter(&whole)
        .y_label_formatter(&short))
    .x_labels(8)
    .light_line_style(TRANSPARENT)
    .bold_line_style(BLACK.mix(0.08))
    .label_style(("sans-serif", 16))
    .draw()?;
    for (series, colour) in series.into_iter().zip(COLOURS).filter(|(series, _)| !series.points.is_empty()) {
        let points = series.points.iter().map(|(step, success)| (*step, success.mean));
        let style = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new(points, style))?
            .label(&series.label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    (chart.configure_series_labels().position(SeriesLabelPosition::MiddleRight))
        .background_style(WHITE.mix(0.85))
        .label_font(("sans-serif", 16))
        .draw()?;
    Ok(canvas.present()?)
}

/// A tick's label, without the noise of binary fractions.
pub(crate) fn short(value: &f64) -> String {
    (*value as f32).to_string()
}
