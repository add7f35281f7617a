use std::fs;

use proptest::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{BuiltIn, Layers};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Example {
    name: String,
    fuse: Fuse,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fuse {
    #[schemars(range(min = 1, max = 1000))]
    blur: usize,
    rate: f64,
}

const BUILT_IN: &[BuiltIn] = &[
    ("base", "name = 'base'\n[fuse]\nblur = 37\nrate = 0.5"),
    ("sharp", "extends = 'base'\nfuse.blur = 3"),
    ("named", "extends = 'base'\nname = 'named'"),
];

fn resolve(arguments: &[&str]) -> Result<Example, String> {
    let mut layers = Layers::of::<Example>(BUILT_IN);
    layers.apply(arguments).and_then(|()| layers.resolve()).map_err(|error| format!("{error:#}"))
}

#[test]
fn overrides_beat_manifests_and_a_shared_base_undoes_nothing() {
    let expected = Example { name: "named".into(), fuse: Fuse { blur: 3, rate: 2.0 } };
    assert_eq!(resolve(&["fuse.rate=2", "sharp", "named"]), Ok(expected));
}

#[test]
fn values_take_the_type_of_their_key() {
    let example = resolve(&["base", "name=12e4", "fuse.blur=1e2"]).unwrap();
    assert_eq!((example.name.as_str(), example.fuse.blur), ("12e4", 100));
    assert_eq!(resolve(&["base", "name=a = b, c"]).unwrap().name, "a = b, c");
}

#[test]
fn errors_name_the_key_the_expectation_and_the_nearest_spelling() {
    for (argument, expected) in [
        ("fuse.blurr=3", "the command line: unknown key `fuse.blurr`\nhint: did you mean `fuse.blur`?"),
        ("rate=3", "the command line: unknown key `rate`\nhint: did you mean `fuse.rate`?"),
        ("fuse.blur=0", "the command line: `fuse.blur` must be a whole number (1 to 1000), not 0"),
        ("fuse.rate=nan", "the command line: `fuse.rate` must be a number, not \"nan\""),
        ("fuse=1", "the command line: `fuse` must be a table, not 1"),
        (
            "shrap",
            "`shrap` is neither a file nor a built-in manifest (base, sharp, named)\nhint: did you mean `sharp`?",
        ),
    ] {
        assert_eq!(resolve(&["base", argument]).unwrap_err(), expected);
    }
}

#[test]
fn files_extend_their_neighbours_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    write("parent.toml", "\u{feff}extends = 'base'\r\n\r\n[fuse]\r\nblur = 5 # note\r\n");
    assert_eq!(resolve(&[&write("child.toml", "extends = 'parent.toml'")]).unwrap().fuse.blur, 5);
    assert!(
        resolve(&[&write("loop.toml", "extends = 'loop.toml'")])
            .unwrap_err()
            .ends_with("loop.toml extends itself")
    );
    assert!(resolve(&[&write("huge.toml", &"#".repeat(2 << 20))]).unwrap_err().contains("limit of 1 MiB"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn any_override_is_refused_or_in_range(key in "(fuse|name|blur|rate|\\.){0,4}", value in "[-0-9a-z.,{}\\[\\]='\" ]{0,8}") {
        if let Ok(example) = resolve(&["base", &format!("{key}={value}")]) {
            prop_assert!((1..=1000).contains(&example.fuse.blur) && example.fuse.rate.is_finite());
        }
    }
}
