//! Frames, maps and rectangles, with the few image operations that the method is defined by.

mod blur;
mod frame;
mod geometry;
pub mod picture;
mod plane;
mod resize;

pub use frame::Frame;
pub use geometry::{Rect, Size};
pub use plane::Plane;

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}
