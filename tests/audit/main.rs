//! `lsi-audit`, driven as a user drives it.

mod sql;
#[path = "../support.rs"]
mod support;
