//! A scratch folder with a store, in which to run the binaries.
#![allow(dead_code, reason = "each test target uses a part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests");

pub struct Lab(TempDir);

/// The `stages` that `run` or `status` printed.
pub struct Stages(pub Vec<Value>);

impl Lab {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a finished `smoke` run in its store. That run is made once, and copied.
    pub fn after_smoke() -> Self {
        static STORE: LazyLock<PathBuf> = LazyLock::new(|| {
            let store = Path::new(env!("CARGO_TARGET_TMPDIR")).join(env!("CARGO_CRATE_NAME"));
            fs::remove_dir_all(&store).ok();
            Lab::empty().json(&["run", "smoke", "--store", store.to_str().unwrap()]);
            store
        });
        let lab = Self::empty();
        assert!(Command::new("cp").arg("-a").arg(&*STORE).arg(lab.path("data")).status().unwrap().success());
        lab
    }

    /// With `tiny.toml`, a manifest that runs in under a second.
    pub fn tiny() -> Self {
        let lab = Self::empty();
        lab.write("tiny.toml", include_str!("stores/tiny.toml"));
        lab
    }

    /// With `odd.toml`, for the environments of `odd_envs.py`. Its agent uses no labels.
    pub fn odd() -> Self {
        let lab = Self::tiny();
        lab.write(
            "odd.toml",
            format!("extends = ['tiny.toml', 'dreamer']\n{}", include_str!("cli/odd.toml")),
        );
        lab
    }

    /// One of those environments, with further settings.
    #[track_caller]
    pub fn run_odd(&self, name: &str, settings: &[&str]) -> Stages {
        self.run(&[&["odd.toml", &format!("env.id=odd_envs:{name}-v0")], settings].concat())
    }

    /// With `tiny.toml`, and a store from `tests/stores`.
    pub fn unpacked(archive: &str) -> Self {
        let lab = Self::tiny();
        let mut tar = Command::new("tar");
        succeeded(
            tar.arg("xzf")
                .arg(format!("{TESTS}/stores/{archive}"))
                .current_dir(lab.path(""))
                .output()
                .unwrap(),
        );
        lab
    }

    /// The id of the first artifact of this node.
    pub fn first_id(&self, name: &str) -> String {
        let listed = self.json(&["ls", "--all"]);
        let first = listed["artifacts"].as_array().unwrap().iter().find(|artifact| artifact["name"] == name);
        first.unwrap()["id"].as_str().unwrap().to_owned()
    }

    /// Deletes every artifact of these nodes.
    pub fn delete(&self, names: &[&str]) {
        for artifact in self.json(&["ls", "--all"])["artifacts"].as_array().unwrap() {
            if names.contains(&artifact["name"].as_str().unwrap()) {
                fs::remove_dir_all(artifact["path"].as_str().unwrap()).unwrap();
            }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `lsi`, unless the first word is `lsi-audit`. By default with one thread, since tests run side by side.
    pub fn command(&self, words: &[&str]) -> Command {
        // Cargo names only a package's own binary to its tests, and puts the other beside it.
        let own = option_env!("CARGO_BIN_EXE_lsi").or(option_env!("CARGO_BIN_EXE_lsi-audit")).unwrap();
        let (binary, words) = match words {
            ["lsi-audit", rest @ ..] => ("lsi-audit", rest.to_vec()),
            _ if words.iter().any(|word| word.starts_with("--threads")) => ("lsi", words.to_vec()),
            _ => ("lsi", [words, &["--threads", "1"]].concat()),
        };
        let mut command = Command::new(Path::new(own).with_file_name(binary));
        command.args(words).current_dir(self.0.path()).env_remove("LSI_STORE").env_remove("LSI_REMOTE");
        command.env("PYTHONPATH", format!("{TESTS}/python")).env("PYTHONDONTWRITEBYTECODE", "1");
        command
    }

    #[track_caller]
    pub fn text(&self, words: &[&str]) -> String {
        succeeded(self.command(words).output().unwrap())
    }

    #[track_caller]
    pub fn json(&self, words: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[words, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn run(&self, settings: &[&str]) -> Stages {
        self.stages(&[&["run", "smoke"], settings].concat())
    }

    #[track_caller]
    pub fn status(&self, settings: &[&str]) -> Stages {
        self.stages(&[&["status", "smoke"], settings].concat())
    }

    /// The message of a command that must fail, and not by a panic.
    #[track_caller]
    pub fn error(&self, words: &[&str]) -> String {
        let output = self.command(words).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && !message.contains("panicked"),
            "{words:?}: {message}"
        );
        message
    }

    /// How many artifacts of this name the store holds.
    pub fn count(&self, name: &str) -> usize {
        self.json(&["ls", "--all"])["artifacts"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|artifact| artifact["name"] == name)
            .count()
    }

    /// Runs a script of `tests/python`, and parses what it prints.
    #[track_caller]
    pub fn python(&self, script: &str, arguments: &[&Path]) -> Value {
        let mut command = Command::new(std::env::var("LSI_PYTHON").unwrap_or("python3".to_owned()));
        command.arg(format!("{TESTS}/python/{script}")).args(arguments).current_dir(self.0.path());
        serde_json::from_str(&succeeded(command.output().unwrap())).unwrap()
    }

    /// Of a whole command, where [`Self::run`] and [`Self::status`] start from `smoke`.
    #[track_caller]
    pub fn stages(&self, words: &[&str]) -> Stages {
        Stages(self.json(words)["stages"].as_array().unwrap().clone())
    }
}

/// Changes a file in place, even a read-only one, so that its hard links change too.
pub fn overwrite(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Sorted.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Stages {
    #[track_caller]
    pub fn field(&self, name: &str, field: &str) -> &str {
        self.0.iter().find(|stage| stage["name"] == name).unwrap()[field].as_str().unwrap()
    }

    pub fn id(&self, name: &str) -> &str {
        self.field(name, "id")
    }

    pub fn folder(&self, name: &str) -> &Path {
        Path::new(self.field(name, "path"))
    }

    pub fn summary(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.folder(name).join("summary.json")).unwrap()).unwrap()
    }

    pub fn ids(&self) -> Vec<&Value> {
        self.0.iter().map(|stage| &stage["id"]).collect()
    }

    /// The stages that ran or would run, separated by spaces.
    pub fn not_cached(&self) -> String {
        self.0
            .iter()
            .filter(|stage| stage["state"] != "cached")
            .map(|stage| stage["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }
}
