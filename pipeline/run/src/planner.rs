//! From a manifest to a plan, and from there to artifacts.

use std::rc::Rc;

use anyhow::Result;
use lsi_engine::{Graph, NodeId, Outcome, State, Status};
use lsi_env::Kind;
use lsi_nn::Precision;
use lsi_share::Remote;

use crate::env_source::Sources;
use crate::wiring::wire;
use crate::{Manifest, Session, capacity};

/// For one command's plans. It reads an outside environment's code once, so do not keep it over an edit.
pub struct Planner<'a> {
    pub(crate) session: &'a Session,
    remote: Option<Rc<Remote>>,
    sources: Rc<Sources>,
}

/// A manifest's graph, and the node of its `stage`.
pub(crate) struct Pipeline {
    pub graph: Graph,
    pub target: NodeId,
    pub status: Status,
}

impl<'a> Planner<'a> {
    /// What someone has pushed to `remote` is pulled, and not computed.
    pub fn new(session: &'a Session, remote: Option<&str>) -> Result<Self> {
        let remote = remote.map(|place| Remote::open(place, false)).transpose()?.map(Rc::new);
        Ok(Self { session, remote, sources: Rc::new(Sources::new(session.store.clone())) })
    }

    pub fn status(&self, manifest: &Manifest) -> Result<Status> {
        self.plan(manifest, false).map(|pipeline| pipeline.status)
    }

    /// Refuses a plan that cannot fit, and runs any other.
    pub fn run(&self, manifest: &Manifest) -> Result<Vec<Outcome>> {
        let outcomes = self.run_stages(manifest)?;
        // Said here and not by a node, so that a cached run says it too.
        let with_pairs = |stage: &&Outcome| ["relabel", "train-agent"].contains(&stage.name.as_str());
        if let Some(file) = &manifest.relabel.verdicts
            && manifest.adoptions.get("train-agent").is_none()
            && let Some(pairs) = outcomes.iter().rfind(with_pairs).and_then(|stage| stage.path.as_ref())
        {
            // The run is done, even if the file has been moved or broken since it began.
            match lsi_relabel::verdicts::describe_effect(file, pairs) {
                Ok(effect) => effect.iter().for_each(|effect| eprintln!("{effect}")),
                Err(error) => eprintln!("warning: {error:#}"),
            }
        }
        Ok(outcomes)
    }

    fn run_stages(&self, manifest: &Manifest) -> Result<Vec<Outcome>> {
        let Pipeline { graph, target, status } = self.plan_with_downloads(manifest)?;
        if self.remote.is_none() && status.stages.iter().all(|stage| stage.state == State::Cached) {
            return Ok(status.stages);
        }
        self.session.announce_device()?;
        capacity::check(self.session, status.needs)?;
        let trains_mini =
            manifest.scorer.is_mini() && graph.named("scorer").is_some() && graph.adopted("scorer").is_none();
        if trains_mini && manifest.env.kind != Kind::Voxel {
            eprintln!(
                "warning: the `mini` scorer knows only the built-in world; the `gymnasium` manifest uses SigLIP"
            );
        }
        lsi_engine::run(&graph, target, &|| self.session.machine())
    }

    /// For a plan that is going to run: it fetches the models that it needs, and counts as a use of what is cached.
    pub(crate) fn plan_with_downloads(&self, manifest: &Manifest) -> Result<Pipeline> {
        let mut pipeline = self.plan(manifest, false)?;
        if pipeline.status.awaits_download {
            pipeline = self.plan(manifest, true)?;
        }
        for id in pipeline.status.stages.iter().filter_map(|stage| stage.id.as_ref()) {
            self.session.store.mark_used(id);
        }
        Ok(pipeline)
    }

    pub(crate) fn plan(&self, manifest: &Manifest, may_download: bool) -> Result<Pipeline> {
        let mut graph = Graph::new(self.session.store.clone(), manifest.adoptions.clone());
        graph.remote = self.remote.clone().map(|remote| remote as _);
        graph.manifest = Some(manifest.shareable());
        let precision = lsi_nn::tuning().precision;
        graph.precision = (precision != Precision::Auto).then(|| precision.name());

        let (sources, params) = (self.sources.clone(), manifest.env.clone());
        let env = manifest.environment()?.with_source(move || sources.of(&params));
        wire(&mut graph, manifest, Rc::new(env), self.session.device, may_download)?;
        let target = graph.named(&manifest.stage).expect("every stage is in the graph");
        Ok(Pipeline { status: lsi_engine::status(&graph, target)?, graph, target })
    }
}
