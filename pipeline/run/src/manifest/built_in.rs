//! The manifests that ship in the binary.

use lsi_manifest::BuiltIn;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../../manifests/", $name, ".toml")))),*] };
}

pub const BUILT_IN: &[BuiltIn] = built_in![
    "quick",
    "smoke",
    "results",
    "paper",
    "siglip",
    "gymnasium",
    "miniworld",
    "vizdoom",
    "minedojo",
    "crafter",
    "atari",
    "dmc",
    "benchmark",
    "full",
    "no-jumps",
    "no-intrinsic",
    "map-only",
    "dreamer",
    "short-holds",
    "tasks"
];
