//! A machine with a GPU that cannot be used. `libcuda.c` stands in for NVIDIA's driver.

use std::process::Command;

use crate::support::{Lab, TESTS, succeeded};

/// What `lsi run` says with a driver that is built with this definition, and whether it ran.
fn run_with_driver(definition: &str, settings: &[&str]) -> (bool, String) {
    let lab = Lab::tiny();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o", "libcuda.so.1", definition, &format!("{TESTS}/cli/libcuda.c")]);
    succeeded(compiler.current_dir(lab.path("")).output().unwrap());
    let mut command =
        lab.command(&[&["run", "tiny.toml", "stage=collect", "--precision=f32"], settings].concat());
    let output = command.env("LD_LIBRARY_PATH", lab.path("")).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_gpu_that_cannot_be_used_is_an_error_that_names_the_cause() {
    for (definition, causes) in [
        ("-DINIT=803", &["NVIDIA's driver does not work: cuInit failed with CUDA's error 803"][..]),
        ("-DVERSION=12040", &["the driver runs CUDA 12.4, and this libtorch needs CUDA 13"]),
        // The second is for a libtorch that has them.
        ("-DVERSION=13020", &["CUDA's libraries do not load", "cannot compute on this card"]),
    ] {
        let (has_run, message) = run_with_driver(definition, &[]);
        assert!(!has_run && causes.iter().any(|cause| message.contains(cause)), "{message}");
        assert!(message.contains("--device cpu"), "{message}");
    }
}

#[test]
fn a_run_takes_the_cpu_when_told_to_or_when_no_gpu_is_visible_and_says_so() {
    for (definition, settings) in [("-DVERSION=12040", &["--device=cpu"][..]), ("-DINIT=100", &[])] {
        let (has_run, message) = run_with_driver(definition, settings);
        assert!(has_run && message.contains("computing on the CPU in f32"), "{message}");
    }
}
