use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Written `[height, width]`, like an array's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[usize; 2]", into = "[usize; 2]")]
pub struct Size {
    pub height: usize,
    pub width: usize,
}

impl Size {
    pub const fn square(side: usize) -> Self {
        Self { height: side, width: side }
    }

    pub fn area(self) -> usize {
        self.height * self.width
    }

    pub fn rect(self) -> Rect {
        Rect { x0: 0, y0: 0, x1: self.width, y1: self.height }
    }

    /// Both sides times `share`, truncated, and at least 1.
    pub fn scaled(self, share: f64) -> Self {
        let scale = |side: usize| ((side as f64 * share) as usize).max(1);
        Self { height: scale(self.height), width: scale(self.width) }
    }

    /// The `(x, y)` of a row-major index.
    pub fn position(self, index: usize) -> (usize, usize) {
        (index % self.width, index / self.width)
    }
}

impl From<[usize; 2]> for Size {
    fn from([height, width]: [usize; 2]) -> Self {
        Self { height, width }
    }
}

impl From<Size> for [usize; 2] {
    fn from(size: Size) -> Self {
        [size.height, size.width]
    }
}

/// The right and bottom edges are excluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rect {
    pub x0: usize,
    pub y0: usize,
    pub x1: usize,
    pub y1: usize,
}

impl Rect {
    pub fn at(x: usize, y: usize, size: Size) -> Self {
        Self { x0: x, y0: y, x1: x + size.width, y1: y + size.height }
    }

    pub fn size(self) -> Size {
        Size { height: self.y1 - self.y0, width: self.x1 - self.x0 }
    }

    /// The index range of each of its rows in a row-major image of `size`.
    pub fn rows(self, size: Size) -> impl Iterator<Item = Range<usize>> {
        (self.y0..self.y1).map(move |y| y * size.width + self.x0..y * size.width + self.x1)
    }

    /// The smallest rectangle that covers the same part of the picture at another resolution.
    pub fn rescaled(self, from: Size, to: Size) -> Self {
        Self {
            x0: self.x0 * to.width / from.width,
            y0: self.y0 * to.height / from.height,
            x1: (self.x1 * to.width).div_ceil(from.width),
            y1: (self.y1 * to.height).div_ceil(from.height),
        }
    }
}
