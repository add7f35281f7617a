//! `relabel`: gives episodes their intrinsic rewards and jump flags, and turns them into pairs.
//!
//! [`Labeller`] does that here and in every training round. The other modules hold its rules.

pub mod centre;
pub mod intrinsic;
pub mod jump;
mod labeller;
pub mod pairing;
pub mod region;
mod stage;
mod unlabelled;
pub mod verdicts;

pub use labeller::{Labeller, Rules, THRESHOLDS, write_pairs};
pub use stage::{Models, Params, add};
pub use unlabelled::{has_labels, write_unlabelled};
