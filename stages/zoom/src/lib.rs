//! `zoom`: picks the frames to label, and defines the videos that zoom into each part of them.
//!
//! Only rectangles are stored. Whoever needs a video's pixels makes them from the frame.

mod scan;
mod selection;
mod stage;

pub use scan::{LEVELS, Scan, crop};
pub use selection::{Blend, Selection};
pub use stage::{Params, SCAN, add};
