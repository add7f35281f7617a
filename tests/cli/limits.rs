//! Each limit in `docs/manifests.md` refuses its input, under a cap on memory and time.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use crate::support::Lab;

/// The message of a command that fails with 700 MB of memory and 20 seconds of CPU.
#[track_caller]
fn capped_error(lab: &Lab, words: &[&str]) -> String {
    let own = lab.command(words);
    let mut command = Command::new("prlimit");
    command
        .args(["--data=700000000", "--cpu=20"])
        .arg(own.get_program())
        .args(own.get_args())
        .current_dir(lab.path(""));
    let output =
        command.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1) && !message.contains("panicked"),
        "{words:?}: {} {message}",
        output.status
    );
    message
}

/// Starts with `start`, and takes no space after that.
fn write_huge(lab: &Lab, name: &str, start: &[u8]) {
    fs::create_dir_all(lab.path(name).with_file_name("")).unwrap();
    let mut file = File::create(lab.path(name)).unwrap();
    file.write_all(start).and_then(|()| file.set_len(1 << 30)).unwrap();
}

#[test]
fn inputs_over_a_limit_are_refused_quickly() {
    let (lab, id) = (Lab::tiny(), "0".repeat(32));
    write_huge(&lab, "huge.toml", b"");
    write_huge(&lab, "huge.csv", b"pair_id,verdict,note\n");
    write_huge(&lab, &format!("remote/listings/{id}.json"), b"{");
    let mut header = tar::Header::new_gnu();
    header.set_path("bundle.json").unwrap();
    header.set_size(1 << 29);
    header.set_cksum();
    write_huge(&lab, "huge.tar", header.as_bytes());
    write_huge(&lab, "swin.safetensors", &(1u64 << 29).to_le_bytes());
    lab.python("make_oversized.py", &[]);

    let corridor =
        ["check-env", "env.kind=gymnasium", "env.id=corridor:Corridor-v0", "env.options.trouble=vast"];
    for (words, expected) in [
        (&["run", "huge.toml"][..], "limit of 1 MiB"),
        (&["run", "tiny.toml", "relabel.verdicts=huge.csv"], "limit of 256 MiB"),
        (&["map", "wide.png"], "exceeds limit"),
        (&["map", "heavy.png"], "Memory limit"),
        (
            &["run", "tiny.toml", "train-unet.model=swin", "train-unet.init=swin.safetensors"],
            "not a safetensors file",
        ),
        (&["import", "episodes"], "over the limit of 268435456 values"),
        (&["import", "huge.tar"], "limit of 256 MiB"),
        (&["pull", "remote", &id], "limit of 64 MiB"),
        (&corridor, "sides must be 1 to 4096"),
        (&["run", "collect.steps=100_000_000", "collect.shard=16"], "16384 shards"),
        (&["run", "train-agent.steps=1_000_000_000", "train-agent.round=1"], "the limit is 2000"),
        (&["sweep", "seed=0..999", "train-agent.seed=0..999"], "1000 runs"),
    ] {
        let message = capped_error(&lab, words);
        assert!(message.contains(expected), "{words:?}: {message}");
    }
}
