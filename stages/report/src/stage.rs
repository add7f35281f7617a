use std::fs;

use anyhow::Result;
use lsi_artifacts::episodes::Outcome;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::table::Row;
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::{Graph, Job, Node, NodeId, Rounding, Store};
use lsi_evaluate::{INTERVAL_ERROR, Inputs, Params, Results, read_clips};
use lsi_nn::DeviceChoice;
use lsi_score::Prompt;
use lsi_train_agent::IntervalError;
use serde_json::json;

use crate::facts::{FACTS, Facts};
use crate::repeating::Repeating;
use crate::{curve, episodes, imagined, labels, page, pictures, training};

/// What was evaluated, in the manifest's words.
pub struct Subject {
    pub task: String,
    /// The environment's name, for a reader.
    pub environment: String,
    /// The lines of the manifest that set the task, the environment and the evaluation.
    pub settings: String,
}

/// `played` is the part that played.
pub fn add(
    graph: &mut Graph,
    params: &Params,
    subject: Subject,
    inputs: &Inputs,
    played: NodeId,
    device: DeviceChoice,
) -> NodeId {
    let task = subject.task.clone();
    let read = inputs.clone();
    let node = Node::new("evaluate", move |job| run(job, &subject, &read, played, device));
    let node = inputs
        .env
        .describe(node)
        .param("evaluate", params)
        .param("task.name", task)
        .rounding(Rounding::OnGpu);
    graph.add(node.inputs(inputs.nodes()).inputs([played]))
}

fn run(job: &Job, subject: &Subject, inputs: &Inputs, played: NodeId, device: DeviceChoice) -> Result<()> {
    let out = job.out();
    let (_, played) = Store::holding(job.input(played))?;
    let (_, agent) = Store::holding(job.input(inputs.agent))?;
    let results = Results::read(&played.path)?;
    let prompt = inputs.models.map(|models| Prompt::read(job.input(models.prompt))).transpose()?;
    let facts = Facts::new(subject, &agent, &played, prompt.map(|mut prompt| prompt.texts.remove(0)))?;
    let metrics: Vec<Metric> = table::read(&agent.path)?;
    let clips = read_clips(&played.path)?;
    let interval_error: Option<IntervalError> = files::read_json(&played.path.join(INTERVAL_ERROR))?;
    let unet = inputs.models.filter(|_| facts.parts.uses_labels()).map(|models| job.input(models.unet));

    files::link_each(&played.path, out, &[Outcome::FILE, SUMMARY])?;
    files::write_json(&out.join(FACTS), &facts)?;
    curve::draw(&metrics, &results, &out.join("learning-curve.svg"))?;
    let shown =
        clips.iter().map(|clip| (&clip.frames[..], if facts.parts.map { &clip.maps[..] } else { &[] }));
    episodes::save_video(shown, &out.join("agent.gif"))?;

    let lineage =
        job.lineage().iter().map(|(name, id)| (name.as_str(), id)).chain([("episodes played", &played.id)]);
    let content = json!({
        "facts": facts,
        "results": results,
        "learning": training::learning_chart(&metrics, &results),
        "episodes": episodes::players(&clips, facts.parts.map)?,
        "colour_key": pictures::colour_key()?,
        "imagined": imagined::rollout(&agent.path, facts.parts.map, device.get()?)?,
        "interval_error": interval_error,
        "labels": unet.map(labels::comparison).transpose()?,
        "charts": training::charts(&metrics, facts.parts, unet)?,
        "repeating": Repeating::new(subject, &agent, job.lineage()),
        "lineage": lineage.map(|(name, id)| (name, id.short())).collect::<Vec<_>>(),
    });
    Ok(fs::write(out.join("report.html"), page::render("evaluation.html", &content)?)?)
}
