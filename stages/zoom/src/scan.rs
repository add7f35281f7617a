use lsi_vision::{Rect, Size};
use serde::{Deserialize, Serialize};

/// Pictures in a zoom video. Level 0 is the whole frame, and the last is the window.
pub const LEVELS: usize = 16;

/// The zoom videos of a frame: one for each position of a sliding window.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    pub size: Size,
    pub grid: usize,
    /// The window's sides as a share of the frame's.
    pub window: f64,
    /// The levels that the scorer sees, in rising order.
    pub levels: Vec<usize>,
    /// The most crops that are embedded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crops: Option<usize>,
}

impl Scan {
    pub fn window_size(&self) -> Size {
        self.size.scaled(self.window)
    }

    /// Row by row. The last row and column stretch to the frame's edge.
    pub fn windows(&self) -> Vec<Rect> {
        let spans = |side: usize, window: usize| {
            let stride = (side - window) / (self.grid - 1);
            (0..self.grid)
                .map(move |at| (at * stride, if at + 1 == self.grid { side } else { at * stride + window }))
        };
        let window = self.window_size();
        let row =
            |(y0, y1)| spans(self.size.width, window.width).map(move |(x0, x1)| Rect { x0, y0, x1, y1 });
        spans(self.size.height, window.height).flat_map(row).collect()
    }

    /// The distinct crops that the scorer sees, and the index among them of each `[window, level]`.
    pub fn distinct_crops(&self) -> (Vec<Rect>, Vec<usize>) {
        let video = |window| self.levels.iter().map(move |level| crop(self.size, window, *level));
        let all: Vec<Rect> = self.windows().into_iter().flat_map(video).collect();
        let mut distinct = all.clone();
        distinct.sort();
        distinct.dedup();
        let indices = all.iter().map(|rect| distinct.partition_point(|other| other < rect)).collect();
        (distinct, indices)
    }
}

/// One picture of the video that zooms from a whole frame of `size` into `window`.
pub fn crop(size: Size, window: Rect, level: usize) -> Rect {
    // In floating point and in this order, because the paper's crops depend on its rounding.
    let inset = |distance: usize| distance as f64 / (LEVELS - 1) as f64 * level as f64;
    let far = |side: usize, edge: usize| (side as f64 - inset(side - edge)) as usize;
    let (x0, y0) = (inset(window.x0) as usize, inset(window.y0) as usize);
    Rect { x0, y0, x1: far(size.width, window.x1).max(x0 + 1), y1: far(size.height, window.y1).max(y0 + 1) }
}
