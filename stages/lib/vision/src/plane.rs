use crate::resize::bilinear;
use crate::{Rect, Size};

/// One number for each pixel, such as an affordance map.
#[derive(Clone, Debug, PartialEq)]
pub struct Plane {
    pub size: Size,
    pub values: Vec<f32>,
}

impl Plane {
    pub fn filled(size: Size, value: f32) -> Self {
        Self { size, values: vec![value; size.area()] }
    }

    pub fn from_fn(size: Size, value: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(size.area());
        (0..size.height).for_each(|y| values.extend((0..size.width).map(|x| value(x, y))));
        Self { size, values }
    }

    pub fn from_bytes(size: Size, bytes: &[u8]) -> Self {
        Self { size, values: bytes.iter().map(|byte| f32::from(*byte) / 255.0).collect() }
    }

    pub fn at(&self, x: usize, y: usize) -> f32 {
        self.values[y * self.size.width + x]
    }

    pub fn mean(&self) -> f64 {
        self.values.iter().map(|value| f64::from(*value)).sum::<f64>() / self.values.len() as f64
    }

    /// The lowest and the highest value.
    pub fn range(&self) -> (f32, f32) {
        self.values
            .iter()
            .fold((f32::MAX, f32::MIN), |(low, high), value| (low.min(*value), high.max(*value)))
    }

    /// The `(x, y)` of the highest value.
    pub fn peak(&self) -> (usize, usize) {
        let highest = self.range().1;
        self.size.position(self.values.iter().position(|value| *value == highest).unwrap_or(0))
    }

    /// `crop`, scaled to `size`.
    pub fn zoomed(&self, crop: Rect, size: Size) -> Self {
        Self { size, values: bilinear::<1, f32>(&self.values, self.size, crop, size, |value| value) }
    }

    pub fn resized(&self, size: Size) -> Self {
        if size == self.size { self.clone() } else { self.zoomed(self.size.rect(), size) }
    }

    /// A map as the agent sees it: resized, times 255, truncated.
    pub fn to_bytes(&self, size: Size) -> Vec<u8> {
        self.resized(size).values.iter().map(|value| (value * 255.0) as u8).collect()
    }
}
