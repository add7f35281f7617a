//! How the binaries print, fail and stop.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use crate::store::abandon_drafts;

/// To standard output, with one line break at its end.
pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout();
    match writeln!(out, "{}", text.trim_end()).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

pub fn print_completions(shell: Shell, mut command: Command) -> Result<()> {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    print(&String::from_utf8(script)?)
}

/// Ends the process without the destructors of C++ libraries, which are slow, and crash if a thread is at work.
pub fn finish(result: Result<()>) -> ! {
    low_level::exit(result.inspect_err(|error| eprintln!("error: {error:#}")).is_err().into())
}

/// From now on, Ctrl-C and SIGTERM [`stop`] the process with this hint.
pub fn stop_on_signal(hint: &'static str) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || signals.forever().next().map(|signal| stop(signal, hint)));
    Ok(())
}

/// For a job whose parent holds the other end of standard input: it stops when the parent does.
pub fn stop_with_parent() {
    std::thread::spawn(|| {
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
        stop(SIGTERM, "the command that started this job has ended")
    });
}

fn stop(signal: i32, hint: &str) -> ! {
    abandon_drafts();
    writeln!(std::io::stderr(), "\nstopped; all that was finished is kept\nhint: {hint}").ok();
    // Dying of the signal tells a shell's loop to stop too.
    low_level::emulate_default_handler(signal).ok();
    low_level::exit(128 + signal)
}
