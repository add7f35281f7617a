//! One Python process that runs `bridge.py`, and the messages to and from it.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use lsi_artifacts::spaces::Spaces;
use lsi_vision::{Frame, Size};
use serde::Deserialize;
use serde_json::Value;

use crate::{Events, Params};

const SCRIPT: &str = include_str!("python/bridge.py");
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_FRAME_SIDE: usize = 4096;
const TIME_TO_STOP: Duration = Duration::from_secs(15);
const OUTPUT_SHOWN_BYTES: u64 = 2000;

/// A line of JSON. If it has a `size`, the frame's bytes follow it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Reply {
    refusal: Option<String>,
    size: Option<Size>,
    /// These three answer the launch.
    pub spaces: Option<Spaces>,
    pub is_deterministic: bool,
    pub taken: BTreeMap<String, Vec<String>>,
    pub events: Events,
    pub vector: Vec<f32>,
    pub info: Vec<Option<f32>>,
}

/// The environment and the manifest do not fit each other, so starting again would not help.
#[derive(Debug)]
pub(crate) struct Refusal(String);

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

pub(crate) struct Child {
    process: std::process::Child,
    channel: BufReader<UnixStream>,
    /// All that the environment prints, which is shown only if it fails.
    output: File,
}

impl Child {
    pub fn spawn(params: &Params) -> Result<Self> {
        let python = params.interpreter();
        let ((ours, theirs), output) = (UnixStream::pair()?, tempfile::tempfile()?);
        let process = Command::new(&python)
            .args(["-u", "-c", SCRIPT])
            .envs(&params.variables)
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            // Out of Ctrl-C's reach: the child must outlive us long enough to clean up.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start `{python}`\nhint: set `env.python` or LSI_PYTHON"))?;
        Ok(Self { process, channel: BufReader::new(ours), output })
    }

    pub fn ask(&mut self, request: &Value, seconds: f64) -> Result<(Reply, Option<Frame>)> {
        self.exchange(request, seconds).map_err(|error| {
            if error.is::<Refusal>() {
                return error;
            }
            let cause = match error.downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
                Some(ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                    format!("gave no answer in {seconds} s (see `env.timeout`)")
                }
                Some(_) => "stopped".to_owned(),
                None => format!("sent a bad message ({error})"),
            };
            anyhow!("the environment {cause}{}", self.last_output().unwrap_or_default())
        })
    }

    fn exchange(&mut self, request: &Value, seconds: f64) -> Result<(Reply, Option<Frame>)> {
        self.channel.get_ref().set_read_timeout(Some(Duration::from_secs_f64(seconds)))?;
        self.channel.get_ref().write_all(format!("{request}\n").as_bytes())?;
        let mut header = Vec::new();
        if (&mut self.channel).take(MAX_HEADER_BYTES).read_until(b'\n', &mut header)? == 0 {
            return Err(std::io::Error::from(ErrorKind::UnexpectedEof).into());
        }
        let reply: Reply = serde_json::from_slice(&header)?;
        if let Some(refusal) = reply.refusal {
            bail!(Refusal(refusal));
        }
        let Some(size) = reply.size else { return Ok((reply, None)) };
        let fits = |side: usize| (1..=MAX_FRAME_SIDE).contains(&side);
        ensure!(
            fits(size.height) && fits(size.width),
            Refusal(format!("a frame's sides must be 1 to {MAX_FRAME_SIDE}"))
        );
        let mut pixels = vec![0; 3 * size.area()];
        self.channel.read_exact(&mut pixels)?;
        Ok((reply, Some(Frame { size, pixels })))
    }

    fn last_output(&mut self) -> Option<String> {
        let mut bytes = Vec::new();
        self.output
            .seek(SeekFrom::Start(self.output.metadata().ok()?.len().saturating_sub(OUTPUT_SHOWN_BYTES)))
            .ok()?;
        (&self.output).take(OUTPUT_SHOWN_BYTES).read_to_end(&mut bytes).ok()?;
        (!bytes.is_empty())
            .then(|| format!("; its last output was:\n{}", String::from_utf8_lossy(&bytes).trim_end()))
    }
}

impl Drop for Child {
    /// Hanging up is the signal to stop, so the child stops just the same when `lsi` is killed.
    fn drop(&mut self) {
        self.channel.get_ref().shutdown(Shutdown::Both).ok();
        let start = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && start.elapsed() < TIME_TO_STOP {
            std::thread::sleep(Duration::from_millis(5));
        }
        // Only one that hung before its supervisor started is still there.
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
