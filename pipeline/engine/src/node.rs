use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::recipe::flatten;
use crate::{Job, Layout, Needs, NodeId, Rounding};

type Work = Box<dyn Fn(&Job) -> Result<()>>;
type HeadStart = Box<dyn Fn(&Job)>;
type Finder = Rc<dyn Fn() -> Option<String>>;
type Check = Box<dyn Fn() -> Result<()>>;

/// One cached computation: a named node, which users see, or a part of one, such as a shard or a round.
pub struct Node {
    /// The named node that this is, or is part of.
    pub(crate) group: String,
    /// What kind of part this is.
    pub(crate) part: Option<&'static str>,
    pub(crate) params: BTreeMap<String, Value>,
    pub(crate) found_params: Vec<(String, Finder)>,
    pub(crate) rounding: Rounding,
    pub(crate) files: Vec<(String, PathBuf)>,
    pub(crate) inputs: Vec<NodeId>,
    pub(crate) also_read: Vec<NodeId>,
    pub(crate) layout: Option<Layout>,
    pub(crate) amount: (usize, &'static str),
    pub(crate) supersedes: Option<NodeId>,
    pub(crate) needs: Needs,
    pub(crate) waits_for: Option<String>,
    pub(crate) refusal: Option<String>,
    pub(crate) checks: Vec<Check>,
    pub(crate) head_start: Option<HeadStart>,
    pub(crate) work: Work,
}

impl Node {
    pub fn new(name: &str, work: impl Fn(&Job) -> Result<()> + 'static) -> Self {
        Self {
            group: name.to_owned(),
            part: None,
            params: BTreeMap::new(),
            found_params: Vec::new(),
            rounding: Rounding::Never,
            files: Vec::new(),
            inputs: Vec::new(),
            also_read: Vec::new(),
            layout: None,
            amount: (0, ""),
            supersedes: None,
            needs: Needs::default(),
            waits_for: None,
            refusal: None,
            checks: Vec::new(),
            head_start: None,
            work: Box::new(work),
        }
    }

    /// Stands for a node whose settings are wrong. That is an error only for a plan that needs it.
    pub fn refused(name: &str, error: anyhow::Error) -> Self {
        Self { refusal: Some(format!("{error:#}")), ..Self::new(name, |_| Ok(())) }
    }

    /// Stands for a node whose key cannot be known until `model` is fetched. Such a plan is not run.
    pub fn awaiting_download(name: &str, model: &str) -> Self {
        Self { waits_for: Some(format!("{model} is not downloaded yet")), ..Self::new(name, |_| Ok(())) }
    }

    /// Makes this a part of the node of its name, which is added after its parts.
    pub fn part(mut self, kind: &'static str) -> Self {
        self.part = Some(kind);
        self
    }

    /// Declares a value, or a table of them, that the work reads. `key` is its name in the manifest.
    pub fn param(mut self, key: &str, value: impl Serialize) -> Self {
        flatten(key, serde_json::to_value(value).expect("parameters are plain data"), &mut self.params);
        self
    }

    /// Declares a value that takes time to find. It is asked for only if a plan has this node.
    pub fn found_param(mut self, key: &str, find: Finder) -> Self {
        self.found_params.push((key.to_owned(), find));
        self
    }

    /// Declares where the result depends on the precision.
    pub fn rounding(mut self, rounding: Rounding) -> Self {
        self.rounding = rounding;
        self
    }

    /// Takes a key of a declared table out again, because the result does not depend on it.
    pub fn without(mut self, key: &str) -> Self {
        self.params.remove(key);
        self
    }

    /// Declares outside files. Their content enters the key, and their paths do not.
    pub fn files(mut self, key: &str, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.files.extend(paths.into_iter().map(|path| (key.to_owned(), path)));
        self
    }

    pub fn inputs(mut self, inputs: impl IntoIterator<Item = NodeId>) -> Self {
        self.inputs.extend(inputs);
        self
    }

    /// Inputs that stay out of the key. They are ancestors of another input, whose id depends on theirs.
    pub fn also_reads(mut self, inputs: Vec<NodeId>) -> Self {
        self.also_read = inputs;
        self
    }

    /// How much the work counts for on its progress bar.
    pub fn amount(mut self, amount: usize, unit: &'static str) -> Self {
        self.amount = (amount, unit);
        self
    }

    /// Once this node is committed, the artifact of `older` is deleted if the same run made it.
    pub fn supersedes(mut self, older: Option<NodeId>) -> Self {
        self.supersedes = older;
        self
    }

    /// Lets later stages read this node's rows in shards.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = Some(layout);
        self
    }

    pub fn needs(mut self, needs: Needs) -> Self {
        self.needs = needs;
        self
    }

    /// Runs before any work starts, if this node may have to run.
    pub fn check(mut self, check: impl Fn() -> Result<()> + 'static) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// Work that needs only what the node before it left in memory, and so runs while that one is being saved.
    /// Its job has the other inputs, and no folder. It is skipped after a restart, so the node must do without it.
    pub fn head_start(mut self, work: impl Fn(&Job) + 'static) -> Self {
        self.head_start = Some(Box::new(work));
        self
    }

    pub(crate) fn reads(&self) -> impl Iterator<Item = NodeId> {
        self.inputs.iter().chain(&self.also_read).copied()
    }

    pub(crate) fn name(&self) -> String {
        self.part.map_or_else(|| self.group.clone(), |part| format!("{}.{part}", self.group))
    }
}
