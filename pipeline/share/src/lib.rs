//! Moves artifacts between stores: through a remote, or in one file.
//!
//! Both carry an artifact's listing and then its files by hash. The store checks all that comes in.

pub mod bundle;
mod card;
mod objects;
mod parcel;
mod remote;

pub use parcel::{Moved, Parcel};
pub use remote::Remote;
