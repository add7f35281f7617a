//! `lsi` against real services on loopback. `just test-services` installs them and runs this.

mod s3;
mod slurm;
#[path = "../support.rs"]
mod support;

use std::time::Duration;

/// For up to two minutes.
#[track_caller]
fn wait_until(mut is_so: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("it never happened");
}
