//! What stands for an outside environment's code in a key. `env_source.py` finds it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use lsi_engine::Store;
use lsi_env::Params;
use serde::{Deserialize, Serialize};

/// As for a launch.
const PATIENCE: f64 = 10.0;

#[derive(Deserialize)]
struct Found {
    /// Packages with their versions, and a hash of the user's own modules.
    source: String,
    /// Those modules.
    files: Vec<PathBuf>,
}

/// What was found last, for a machine that cannot import the environment, such as a login node.
#[derive(Serialize, Deserialize)]
struct Remembered {
    source: String,
    hashes: BTreeMap<PathBuf, String>,
}

pub(crate) struct Sources {
    store: Store,
    /// By the command that found them.
    known: RefCell<BTreeMap<String, Option<String>>>,
}

impl Sources {
    pub fn new(store: Store) -> Self {
        Self { store, known: RefCell::default() }
    }

    pub fn of(&self, params: &Params) -> Option<String> {
        let id = &params.code()?;
        let question = format!("{} {id} {:?}", params.interpreter(), params.variables);
        let find =
            || ask_python(params, id).map(|found| self.remember(id, found)).or_else(|| self.recall(id));
        self.known.borrow_mut().entry(question).or_insert_with(find).clone()
    }

    fn remember(&self, id: &str, Found { source, files }: Found) -> String {
        let hash = |file: PathBuf| self.store.hash_outside(&file).ok().map(|hash| (file, hash));
        let remembered = Remembered { source, hashes: files.into_iter().filter_map(hash).collect() };
        let text = serde_json::to_string(&remembered).unwrap_or_default();
        if self.store.recall(&id).as_ref() != Some(&text) {
            self.store.remember(&id, &text);
        }
        remembered.source
    }

    fn recall(&self, id: &str) -> Option<String> {
        let Remembered { source, hashes } = serde_json::from_str(&self.store.recall(&id)?).ok()?;
        let is_edited =
            hashes.iter().any(|(file, then)| self.store.hash_outside(file).is_ok_and(|now| now != *then));
        Some(if is_edited { format!("{source}, edited") } else { source })
    }
}

/// `None` if the environment cannot be imported here. Launching it says why, if it has to play.
fn ask_python(params: &Params, id: &str) -> Option<Found> {
    let seconds = (PATIENCE * params.timeout).ceil().to_string();
    let mut command = Command::new(params.interpreter());
    command.args(["-c", include_str!("env_source.py"), id, &seconds]).envs(&params.variables);
    serde_json::from_slice(&command.stderr(Stdio::null()).output().ok()?.stdout).ok()
}
