use std::path::Path;

use anyhow::{Context, Result};
use lsi_evaluate::Estimate;
use plotters::prelude::*;

use super::Group;
use super::group::measure_of;
use crate::curve::short;
use crate::measure::STEPS_AXIS;

/// Okabe and Ito's colours, which most colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const FONT: (&str, u32) = ("sans-serif", 16);
const CHART_HEIGHT: u32 = 380;
const LINE_HEIGHT: u32 = 22;

/// The learning curves on the left and the evaluations on the right, each with its 95% interval.
pub fn draw(groups: &[Group], path: &Path) -> Result<()> {
    let mut svg = String::new();
    draw_into(groups, &mut svg)?;
    std::fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))
}

fn draw_into(groups: &[Group], svg: &mut String) -> Result<()> {
    let canvas = SVGBackend::with_string(svg, (920, CHART_HEIGHT + LINE_HEIGHT * (groups.len() as u32 + 1)))
        .into_drawing_area();
    canvas.fill(&WHITE)?;
    let (charts, legend) = canvas.split_vertically(CHART_HEIGHT);
    let (left, right) = charts.split_horizontally(620);
    let measure = measure_of(groups);
    let shown: Vec<_> = groups.iter().map(|group| group.shown(measure)).collect();
    let rounds = || shown.iter().flat_map(|(curve, _)| curve);
    let end = rounds().map(|(step, _)| *step).fold(1.0, f64::max);
    let values =
        rounds().map(|(_, value)| *value).chain(shown.iter().filter_map(|(_, evaluation)| *evaluation));
    let heights = measure.range(values.flat_map(|value| value.ci95.unwrap_or([value.mean; 2])));
    let chart = |area, steps: std::ops::Range<f64>, ticks: usize, [x, y]: [&str; 2]| {
        let mut chart = ChartBuilder::on(area)
            .margin(16)
            .margin_right(28)
            .x_label_area_size(44)
            .y_label_area_size(52)
            .build_cartesian_2d(steps, heights.clone())?;
        let whole = |value: &f64| if value.fract() == 0.0 { format!("{value:.0}") } else { String::new() };
        (chart
            .configure_mesh()
            .x_desc(x)
            .y_desc(y)
            .x_labels(ticks)
            .x_label_formatter(&whole)
            .y_label_formatter(&short))
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.08))
        .label_style(FONT)
        .draw()?;
        anyhow::Ok(chart)
    };
    let mut curves = chart(&left, 0.0..end, 8, [STEPS_AXIS, &format!("{} in training", measure.axis())])?;
    let mut finals = chart(
        &right,
        0.4..groups.len() as f64 + 0.6,
        (groups.len() + 1).min(10),
        ["Setting", &format!("{} in unseen worlds", measure.axis())],
    )?;

    for (((group, (curve, evaluation)), colour), number) in
        groups.iter().zip(&shown).zip(COLOURS.iter().cycle()).zip(1..)
    {
        let (line, x) = (colour.stroke_width(2), f64::from(number));
        let edge =
            |side: usize| curve.iter().filter_map(move |(step, value)| Some((*step, value.ci95?[side])));
        curves.draw_series([Polygon::new(
            edge(0).chain(edge(1).rev()).collect::<Vec<_>>(),
            colour.mix(0.12),
        )])?;
        curves.draw_series(LineSeries::new(curve.iter().map(|(step, value)| (*step, value.mean)), line))?;
        if let Some(Estimate { mean, ci95 }) = *evaluation {
            finals.draw_series(ci95.map(|ends| PathElement::new(ends.map(|end| (x, end)), line)))?;
            finals.draw_series([Circle::new((x, mean), 5, colour.filled())])?;
        }
        let y = LINE_HEIGHT as i32 * (number - 1) + 8;
        legend.draw(&PathElement::new([(68, y + 6), (92, y + 6)], colour.stroke_width(3)))?;
        legend.draw(&Text::new(
            format!("{number}: {} (n = {})", group.settings, group.runs - group.failed),
            (100, y),
            FONT,
        ))?;
    }
    Ok(canvas.present()?)
}
