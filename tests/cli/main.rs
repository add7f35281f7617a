//! `lsi`, driven as a user drives it.

mod agents;
mod bad_input;
mod bridge;
mod caching;
mod commands;
mod faults;
mod figures;
mod gc;
mod gpu;
mod ids;
mod import;
mod keys;
mod learning;
mod limits;
mod minedojo;
mod releases;
mod remaking;
mod report;
mod sharing;
mod siglip;
mod sites;
mod spaces;
#[path = "../support.rs"]
mod support;
mod sweep;
mod training;
mod unet;
mod upkeep;
mod web;
