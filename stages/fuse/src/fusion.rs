use lsi_score::Calibration;
use lsi_vision::{Plane, Rect, Size};
use lsi_zoom::{LEVELS, Scan, crop};

use crate::Params;

/// Spreads each video's logit over its last crops, averages, blurs and squashes.
pub struct Fusion {
    /// The crops that each video's logit is spread over.
    crops: Vec<Vec<Rect>>,
    /// How many crops hold each pixel.
    pub coverage: Plane,
    pub kernel: Size,
}

impl Fusion {
    pub fn new(scan: &Scan, params: &Params) -> Self {
        let last_crops =
            |window| (LEVELS - params.crops..LEVELS).map(|level| crop(scan.size, window, level)).collect();
        let crops: Vec<Vec<Rect>> = scan.windows().into_iter().map(last_crops).collect();
        let window = scan.window_size();
        let (height, width) = params
            .blur
            .map_or((window.height, window.width), |blur| (blur * scan.size.height / scan.size.width, blur));
        let odd_at_most = |side: usize| (side.max(1) - 1) | 1;
        let kernel = Size { height: odd_at_most(height), width: odd_at_most(width) };
        Self { coverage: spread(&crops, scan.size, std::iter::repeat(1.0)), crops, kernel }
    }

    pub fn average(&self, logits: &[f32]) -> Plane {
        let mut sums = spread(&self.crops, self.coverage.size, logits.iter().copied());
        // A coarse grid can leave gaps. They take the lowest score, since a logit of 0 may be a high one.
        let lowest = logits.iter().copied().fold(f32::MAX, f32::min);
        for (sum, count) in sums.values.iter_mut().zip(&self.coverage.values) {
            *sum = if *count == 0.0 { lowest } else { *sum / (count + 0.1) };
        }
        sums
    }

    pub fn label(&self, logits: &[f32], calibration: Calibration) -> Plane {
        let mut map = self.average(logits).blurred(self.kernel);
        map.values.iter_mut().for_each(|value| *value = calibration.squash(*value));
        map
    }
}

fn spread(crops: &[Vec<Rect>], size: Size, amounts: impl Iterator<Item = f32>) -> Plane {
    let mut sums = Plane::filled(size, 0.0);
    for (rects, amount) in crops.iter().zip(amounts) {
        for row in rects.iter().flat_map(|rect| rect.rows(size)) {
            sums.values[row].iter_mut().for_each(|sum| *sum += amount);
        }
    }
    sums
}
