use std::io::{IsTerminal, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{
    HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle,
};

const PLAIN_INTERVAL: Duration = Duration::from_secs(20);

/// The progress of one named node: a bar on a terminal, and otherwise a line now and then.
pub struct Progress {
    bar: ProgressBar,
    unit: &'static str,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn start(name: &str, reason: &str, amount: usize, unit: &'static str) -> Self {
        eprintln!("{name}: {reason}");
        let target =
            if stderr().is_terminal() { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let template = match amount {
            0 => "{prefix:>12.bold} {spinner} {wide_msg}".to_owned(),
            _ => format!(
                "{{prefix:>12.bold}} {{bar:20}} {{pos}}/{{len}} {unit}, {{rate}}/s, ETA {{left}} {{wide_msg}}"
            ),
        };
        let style = ProgressStyle::with_template(&template)
            .expect("the template is fixed")
            .with_key("left", |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                write!(out, "{}", time_left(state.elapsed(), state.pos(), state.len().unwrap_or(0)))
                    .unwrap_or(())
            })
            .with_key("rate", |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                write!(out, "{:.1}", state.pos() as f64 / state.elapsed().as_secs_f64()).unwrap_or(())
            });
        let bar = ProgressBar::with_draw_target(Some(amount as u64), target)
            .with_style(style)
            .with_prefix(name.to_owned())
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar, unit, last_line: Mutex::new(Instant::now()) }
    }

    pub fn advance(&self, amount: usize) {
        let bar = &self.bar;
        bar.inc(amount as u64);
        let mut last_line = self.last_line.lock().expect("printing does not panic");
        if bar.is_hidden() && last_line.elapsed() >= PLAIN_INTERVAL {
            *last_line = Instant::now();
            let (done, all) = (bar.position(), bar.length().unwrap_or(0));
            let rate = done as f64 / bar.elapsed().as_secs_f64();
            let eta = time_left(bar.elapsed(), done, all);
            eprintln!(
                "{}: {done}/{all} {}, {rate:.1}/s, ETA {eta} {}",
                bar.prefix(),
                self.unit,
                bar.message()
            );
        }
    }

    pub fn note(&self, message: String) {
        self.bar.set_message(message);
    }

    pub fn say(&self, line: &str) {
        // The bar is locked while it is suspended, so its prefix is read first.
        let name = self.bar.prefix();
        self.bar.suspend(|| eprintln!("{name}: {line}"));
    }
}

/// At the mean rate so far. The recent rate swings, since a round acts for a while and counts nothing.
fn time_left(elapsed: Duration, done: u64, all: u64) -> String {
    match done {
        0 => "?".to_owned(),
        _ => format!("{:#}", HumanDuration(elapsed.mul_f64(all.saturating_sub(done) as f64 / done as f64))),
    }
}
