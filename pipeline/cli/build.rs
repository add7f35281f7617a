//! Points the binary at libtorch, and fingerprints the source that each stage runs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const STAGES: [&str; 8] =
    ["collect", "zoom", "score", "fuse", "train-unet", "relabel", "train-agent", "evaluate"];

fn main() {
    let libtorch = std::env::var("DEP_TCH_LIBTORCH_LIB").expect("torch-sys says where libtorch is");
    println!("cargo:rustc-env=LSI_LIBTORCH={libtorch}");
    // Beside a job's frozen copy, and then where pip puts it for a wheel, or else where it is now.
    let installed = (10..=15).flat_map(|minor| {
        ["lib", "lib64"].map(|lib| format!("$ORIGIN/../{lib}/python3.{minor}/site-packages/torch/lib"))
    });
    let own = if std::env::var_os("LSI_WHEEL").is_some() { installed.collect() } else { vec![libtorch] };
    println!("cargo:rustc-link-arg=-Wl,-rpath,$ORIGIN/libtorch:{}", own.join(":"));
    println!("cargo:rerun-if-env-changed=LSI_WHEEL");
    println!("cargo:rerun-if-changed=../../stages");
    println!("cargo:rerun-if-changed=../artifacts");
    println!("cargo:rerun-if-changed=src/import");
    println!("cargo:rustc-env=LSI_CODE_import={}", fingerprint([PathBuf::from("src/import")]));
    for stage in STAGES {
        let mut crates = BTreeSet::new();
        add_with_dependencies(stage, &mut crates);
        println!(
            "cargo:rustc-env=LSI_CODE_{stage}={}",
            fingerprint(crates.iter().map(|folder| folder.join("src")))
        );
    }
}

/// The engine has no folder here on purpose: it decides when things run, and not what they give.
fn add_with_dependencies(name: &str, crates: &mut BTreeSet<PathBuf>) {
    let places = [Path::new("../../stages").join(name), Path::new("../../stages/lib").join(name)];
    let schemas = (name == "artifacts").then(|| PathBuf::from("../artifacts"));
    let Some(folder) = places.into_iter().find(|place| place.is_dir()).or(schemas) else { return };
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).expect("a crate has a manifest");
    if crates.insert(folder) {
        let dependencies =
            manifest.lines().filter_map(|line| line.strip_prefix("lsi-")?.split(['.', ' ']).next());
        dependencies.for_each(|dependency| add_with_dependencies(dependency, crates));
    }
}

fn fingerprint(folders: impl IntoIterator<Item = PathBuf>) -> String {
    let mut hasher = blake3::Hasher::new();
    for entry in folders.into_iter().flat_map(|folder| WalkDir::new(folder).sort_by_file_name()) {
        let path = entry.expect("the source is readable").into_path();
        if path
            .extension()
            .is_some_and(|ending| ["rs", "py", "cpp", "html", "css"].iter().any(|source| ending == *source))
            && !path.ends_with("tests.rs")
        {
            hasher.update(path.as_os_str().as_encoded_bytes());
            hasher.update(blake3::hash(&fs::read(&path).expect("the source is readable")).as_bytes());
        }
    }
    hasher.finalize().to_hex()[..16].to_owned()
}
