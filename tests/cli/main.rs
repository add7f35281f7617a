//! `lsi`, driven as a user drives it.

mod bad_input;
mod bridge;
mod caching;
mod commands;
mod siglip;
#[path = "../support.rs"]
mod support;
mod training;
