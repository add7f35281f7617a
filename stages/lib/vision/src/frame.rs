use crate::resize::bilinear;
use crate::{Rect, Size};

/// An RGB picture, `[height, width, 3]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub size: Size,
    pub pixels: Vec<u8>,
}

impl Frame {
    /// `crop`, scaled to `size`.
    pub fn zoomed(&self, crop: Rect, size: Size) -> Self {
        if crop == self.size.rect() && size == self.size {
            return self.clone();
        }
        Self {
            size,
            pixels: bilinear::<3, u8>(&self.pixels, self.size, crop, size, |value| (value + 0.5) as u8),
        }
    }

    pub fn resized(&self, size: Size) -> Self {
        self.zoomed(self.size.rect(), size)
    }
}
