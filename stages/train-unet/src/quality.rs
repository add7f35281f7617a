//! How good the labels and the U-Net are, on frames that neither the scorer nor the U-Net trained on.

use lsi_vision::{Plane, Size};
use serde::Serialize;

/// A target counts as visible from this share of the frame on: 4 pixels of 64 x 64.
const VISIBLE_SHARE: f64 = 1.0 / 1024.0;

#[derive(Serialize)]
pub(crate) struct Quality {
    held_out_frames: usize,
    /// Pearson's, between maps and labels over all pixels of all frames.
    correlation: Option<f64>,
    /// The rest needs the built-in world's truth.
    frames_with_target: usize,
    label_peak_on_target: Option<f64>,
    unet_peak_on_target: Option<f64>,
}

impl Quality {
    /// `maps` have the size of the labels, and `truth` is empty where it is unknown.
    pub fn measure(labels: &[Plane], maps: &[Plane], truth: &[Vec<u8>], window: Size) -> Self {
        let is_visible = |mask: &Vec<u8>| {
            mask.iter().filter(|on| **on != 0).count() as f64 >= VISIBLE_SHARE * mask.len() as f64
        };
        let visible: Vec<usize> = (0..truth.len()).filter(|frame| is_visible(&truth[*frame])).collect();
        let hit_rate = |planes: &[Plane]| {
            let hits =
                visible.iter().filter(|frame| peaks_near(&planes[**frame], &truth[**frame], window)).count();
            (!visible.is_empty()).then(|| hits as f64 / visible.len() as f64)
        };
        Self {
            held_out_frames: labels.len(),
            correlation: correlation(labels, maps),
            frames_with_target: visible.len(),
            label_peak_on_target: hit_rate(labels),
            unet_peak_on_target: hit_rate(maps),
        }
    }
}

/// Whether the peak is on the target, or within one window of it.
fn peaks_near(map: &Plane, truth: &[u8], window: Size) -> bool {
    let (peak_x, peak_y) = map.peak();
    let mut target =
        (0..truth.len()).filter(|index| truth[*index] != 0).map(|index| map.size.position(index));
    target.any(|(x, y)| x.abs_diff(peak_x) <= window.width && y.abs_diff(peak_y) <= window.height)
}

fn correlation(a: &[Plane], b: &[Plane]) -> Option<f64> {
    let centred = |planes: &[Plane]| {
        let mean = planes.iter().map(Plane::mean).sum::<f64>() / planes.len() as f64;
        planes
            .iter()
            .flat_map(|plane| &plane.values)
            .map(|value| f64::from(*value) - mean)
            .collect::<Vec<_>>()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred(a), centred(b));
    Some(dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()).filter(|value| value.is_finite())
}
