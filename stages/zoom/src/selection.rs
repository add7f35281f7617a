//! Which crops of a scan are embedded, and how the others follow from them.
//!
//! Crops that overlap have similar embeddings. Taking that as a Gaussian process, we choose one crop
//! after another, each time the one that says most about the videos, and predict the rest.

use lsi_vision::{Rect, Size};

use crate::Scan;

/// The variance of what all of a frame's crops share. It is large, so that each blend's weights sum to 1.
const SHARED_VARIANCE: f64 = 1000.0;
/// These two were fitted to the labels of `mini`. The reach is a share of the frame's sides.
const OVERLAP_SHARE: f64 = 0.25;
const REACH: f64 = 0.3;

pub struct Selection {
    pub crops: Vec<Rect>,
    pub blend: Blend,
}

/// From the crops' embeddings to that of each `[window, level]`.
pub enum Blend {
    Indices(Vec<usize>),
    /// `[window, level, crop]`
    Weights(Vec<f32>),
}

impl Scan {
    pub fn selection(&self) -> Selection {
        let (all, indices) = self.distinct_crops();
        let Some(count) = self.crops.filter(|count| *count < all.len()) else {
            return Selection { crops: all, blend: Blend::Indices(indices) };
        };
        let covariances = |crop: usize| {
            all.iter()
                .map(|other| SHARED_VARIANCE + likeness(all[crop], *other, self.size))
                .collect::<Vec<_>>()
        };
        let videos = indices.chunks(self.levels.len());

        // What is still unknown: each crop's variance, and its covariance with each video.
        let mut variances = vec![SHARED_VARIANCE + 1.0; all.len()];
        let mut with_videos = vec![vec![0.0; all.len()]; videos.len()];
        for (sums, video) in with_videos.iter_mut().zip(videos) {
            video.iter().for_each(|crop| add(sums, 1.0, &covariances(*crop)));
        }
        // For each chosen crop: its column of the Cholesky factor, and its weight in each crop's blend.
        let (mut chosen, mut factor, mut weights) =
            (Vec::new(), Vec::<Vec<f64>>::new(), Vec::<Vec<f64>>::new());
        while chosen.len() < count {
            let gain = |crop: usize| {
                with_videos.iter().map(|sums| sums[crop].powi(2)).sum::<f64>() / variances[crop]
            };
            let open = (0..all.len()).filter(|crop| !chosen.contains(crop)).map(|crop| (crop, gain(crop)));
            let (next, _) =
                open.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are more crops than are chosen");

            let (mut column, deviation) = (covariances(next), variances[next].sqrt());
            factor.iter().for_each(|earlier| add(&mut column, -earlier[next], earlier));
            column.iter_mut().for_each(|value| *value /= deviation);
            variances.iter_mut().zip(&column).for_each(|(variance, value)| *variance -= value * value);
            for row in with_videos.iter_mut().chain(&mut weights) {
                let share = row[next] / deviation;
                add(row, -share, &column);
            }
            weights.push(column.iter().map(|value| value / deviation).collect());
            factor.push(column);
            chosen.push(next);
        }
        let blend = indices.iter().flat_map(|crop| weights.iter().map(|weights| weights[*crop] as f32));
        Selection {
            crops: chosen.into_iter().map(|crop| all[crop]).collect(),
            blend: Blend::Weights(blend.collect()),
        }
    }
}

/// The correlation of two crops' embeddings: partly their intersection over union, and partly a Matérn
/// function of how far apart their edges are.
fn likeness(a: Rect, b: Rect, frame: Size) -> f64 {
    let apart = |a: usize, b: usize, side: usize| (a.abs_diff(b) as f64 / side as f64).powi(2);
    let across = apart(a.x0, b.x0, frame.width) + apart(a.x1, b.x1, frame.width);
    let distance =
        (across + apart(a.y0, b.y0, frame.height) + apart(a.y1, b.y1, frame.height)).sqrt() / REACH;
    let shared =
        a.x1.min(b.x1).saturating_sub(a.x0.max(b.x0)) * a.y1.min(b.y1).saturating_sub(a.y0.max(b.y0));
    let overlap = shared as f64 / (a.size().area() + b.size().area() - shared) as f64;
    OVERLAP_SHARE * overlap + (1.0 - OVERLAP_SHARE) * (1.0 + distance) * (-distance).exp()
}

fn add(sums: &mut [f64], times: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += times * value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blend_keeps_the_chosen_crops_and_predicts_the_mean_brightness_of_the_others() {
        let size = Size { height: 160, width: 256 };
        let scan = Scan { size, grid: 9, window: 0.15, levels: (0..16).collect(), crops: Some(144) };
        let ((all, indices), Selection { crops, blend }) = (scan.distinct_crops(), scan.selection());
        let Blend::Weights(weights) = blend else { panic!("nothing is blended") };
        assert_eq!((all.len(), crops.len()), (1216, 144));
        // The picture grows brighter from 0 at its left edge to 1 at its right.
        let brightness = |crop: &Rect| (crop.x0 + crop.x1) as f32 / 512.0;
        for (index, weights) in indices.iter().zip(weights.chunks(144)) {
            let predicted: f32 =
                crops.iter().zip(weights).map(|(crop, weight)| weight * brightness(crop)).sum();
            let allowed = if crops.contains(&all[*index]) { 1e-5 } else { 0.15 };
            assert!((predicted - brightness(&all[*index])).abs() < allowed, "{:?}: {predicted}", all[*index]);
            assert!((weights.iter().sum::<f32>() - 1.0).abs() < 1e-3);
        }
    }
}
