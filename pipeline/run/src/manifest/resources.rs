use schemars::JsonSchema;
use serde::Deserialize;

/// What a job asks of Slurm.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    /// Cores, and the threads that the job is pinned to.
    #[schemars(range(min = 1, max = 1024))]
    pub cpus: Option<usize>,
    /// Memory in megabytes. 0: do not ask, for a site that assigns it.
    pub memory_mb: Option<u64>,
    /// 0 or 1.
    #[schemars(range(max = 1))]
    pub gpus: Option<usize>,
    /// The time limit.
    #[schemars(range(min = 1))]
    pub minutes: Option<u64>,
    /// Further options for `sbatch`, such as "--partition=gpu".
    pub sbatch: Option<Vec<String>>,
}
