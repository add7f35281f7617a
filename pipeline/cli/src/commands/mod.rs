//! One file for each command: its arguments, a call into the library, and what it prints.

pub mod bench;
pub mod check_device;
pub mod check_env;
pub mod config;
pub mod export;
pub mod gc;
pub mod import;
pub mod job;
pub mod ls;
pub mod map;
pub mod name;
pub mod path;
pub mod pull;
pub mod push;
pub mod run;
pub mod show;
pub mod status;
pub mod sweep;
pub mod verify;
pub mod video;
