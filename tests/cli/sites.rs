//! Clusters, buckets and hubs that behave as their documents allow, played by stand-ins.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use serde_json::Value;

use crate::support::{Lab, Stages, TESTS, files_under, succeeded};
use crate::web::Web;

fn stages(output: Output) -> Stages {
    let printed: Value = serde_json::from_str(&succeeded(output)).unwrap();
    Stages(printed["stages"].as_array().unwrap().clone())
}

fn complaint(output: Output) -> String {
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

/// `lsi` with these shell scripts as Slurm.
fn on_site(lab: &Lab, scripts: [&str; 2], settings: &[&str]) -> Output {
    for (name, script) in [("sbatch", scripts[0]), ("squeue", scripts[1]), ("scancel", "")] {
        lab.write(name, format!("#!/bin/bash\n{script}\n"));
        fs::set_permissions(lab.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let words =
        [&["run", "tiny.toml", "stage=collect", "collect.steps=30", "--executor=slurm", "--json"], settings]
            .concat();
    let path = format!("{}:{}", lab.path("").display(), std::env::var("PATH").unwrap());
    lab.command(&words).env("PATH", path).env("SQUEUE_PARTITION", "mine").output().unwrap()
}

#[test]
fn jobs_in_a_hidden_partition_of_another_cluster_are_waited_for() {
    // The jobs run when they have been seen in the queue once.
    let sbatch = r#"job="${@: -1}"; echo "(${job#--wrap=})" >>queue; echo '7;far'"#;
    let squeue = r#"if [[ " $* " == *" --all "* && " $* " == *" --clusters=far "* && -z $SQUEUE_PARTITION && -e queue ]]; then
        printf 'CLUSTER: far\n7\n'; SLURM_ARRAY_TASK_ID=0 bash queue &>/dev/null; rm queue; fi"#;
    assert_eq!(stages(on_site(&Lab::tiny(), [sbatch, squeue], &[])).field("collect", "state"), "ran");
}

#[test]
fn a_site_that_refuses_requests_for_memory_need_not_get_any() {
    let lab = Lab::tiny();
    let sbatch = r#"[[ " $* " != *" --mem="* ]] || { echo 'sbatch: error: --mem is not allowed' >&2; exit 1; }; echo 7"#;
    assert!(complaint(on_site(&lab, [sbatch, ""], &["--detach"])).contains("`memory_mb=0`"));
    for setting in ["resources.default.memory_mb=0", "resources.default.sbatch=['--mem-per-cpu=2G']"] {
        assert!(succeeded(on_site(&lab, [sbatch, ""], &["--detach", setting])).contains("\"7\""));
    }
}

#[test]
fn what_another_node_has_just_written_to_nfs_is_found() {
    let lab = Lab::tiny();
    lab.text(&["run", "tiny.toml", "stage=fuse"]);
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o", "nfs.so", &format!("{TESTS}/cli/stale_nfs.c")]);
    succeeded(compiler.current_dir(lab.path("")).output().unwrap());
    let mut status = lab.command(&["status", "tiny.toml", "stage=fuse", "--json"]);
    assert_eq!(stages(status.env("LD_PRELOAD", lab.path("nfs.so")).output().unwrap()).not_cached(), "");
}

#[test]
fn a_public_bucket_that_cannot_be_listed_serves_what_it_has() {
    let owner = Lab::tiny();
    let labels = owner.stages(&["run", "tiny.toml", "stage=fuse"]);
    owner.text(&["push", "public/bucket", labels.id("fuse")]);
    let web = Web::serve(owner.path("public"));
    let lsi = |words: &[&str]| {
        let lab = Lab::tiny();
        let mut command = lab.command(words);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.env("AWS_ENDPOINT_URL", &web.url).output().unwrap()
    };

    web.behaviour.lock().unwrap().refuses_with = Some("AccessDenied");
    for remote in ["s3://bucket", &format!("{}/bucket", web.url)] {
        let run = stages(lsi(&["run", "tiny.toml", "stage=train-unet", "--remote", remote, "--json"]));
        assert_eq!(run.not_cached(), "train-unet");
        let message = complaint(lsi(&["pull", remote, "nothing"]));
        assert!(
            message.contains("has no artifact `nothing`") && message.contains("If it is private"),
            "{message}"
        );
    }
    web.behaviour.lock().unwrap().refuses_with = Some("InvalidAccessKeyId");
    assert!(complaint(lsi(&["run", "tiny.toml", "--remote", "s3://bucket"])).contains("InvalidAccessKeyId"));
}

#[test]
fn the_model_hubs_variables_and_revisions_are_heeded() {
    const SIGLIP: &str = "google/siglip-base-patch16-224";
    const PINNED: &str = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed";
    let lab = Lab::tiny();
    for revision in [PINNED, "v2"] {
        fs::create_dir_all(lab.path(&format!("hub/{SIGLIP}/resolve/{revision}"))).unwrap();
        lab.write(&format!("hub/{SIGLIP}/resolve/{revision}/config.json"), "{}");
    }
    let (hub, proxy) = (Web::serve(lab.path("hub")), Web::serve(lab.path("nothing")));
    hub.behaviour.lock().unwrap().headers =
        "\r\nETag: \"abc\"\r\nX-Repo-Commit: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed";
    // It stops at the first file, which is no model's. Returns its message, and what the hub heard.
    let fetch = |model: &str, offline: &str| {
        let mut command =
            lab.command(&["run", "tiny.toml", "stage=scorer", &format!("scorer.model={model}")]);
        command
            .env("HF_ENDPOINT", &hub.url)
            .env("HF_HUB_CACHE", lab.path("cache"))
            .env("HF_TOKEN", "only-for-this-test");
        command.env("HF_HUB_OFFLINE", offline).env("HTTP_PROXY", &proxy.url).env("NO_PROXY", "127.0.0.1");
        let message = complaint(command.output().unwrap());
        (message, std::mem::take(&mut hub.behaviour.lock().unwrap().heard).join("\n"))
    };

    let (message, heard) = fetch(SIGLIP, "1");
    assert!(message.contains("HF_HUB_OFFLINE is set") && heard.is_empty(), "{message}");
    let (_, heard) = fetch(SIGLIP, "0");
    assert!(
        heard.contains(&format!("/resolve/{PINNED}/")) && heard.contains("Bearer only-for-this-test"),
        "{heard}"
    );
    assert_eq!(fetch(SIGLIP, "0").1, "", "the copy serves");
    assert!(fetch(&format!("{SIGLIP}@v2"), "0").1.contains("/resolve/v2/"));
    assert!(proxy.behaviour.lock().unwrap().heard.is_empty());

    let blob = files_under(&lab.path("cache")).into_iter().find(|file| file.ends_with("blobs/abc")).unwrap();
    let mode = |file: &std::path::Path| file.metadata().unwrap().permissions().mode() & 0o044;
    assert_eq!(mode(&blob), mode(&lab.path("tiny.toml")), "others read it as the umask allows");
}
