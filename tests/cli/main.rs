//! `lsi`, driven as a user drives it.

mod bad_input;
mod bridge;
mod caching;
mod commands;
mod import;
mod minedojo;
mod siglip;
#[path = "../support.rs"]
mod support;
mod training;
mod unet;
