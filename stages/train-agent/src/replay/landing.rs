//! Where a jump really lands. One that was never reached counts too, or jumps would show only the
//! trajectories that went well.

use lsi_artifacts::pairs::{JumpPair, Pairs};
use lsi_relabel::pairing::discounted_mean;

/// How long a jump that was never reached is followed: about as long as those that were.
const UNREACHED_INTERVAL: usize = 16;

/// The pair as it really went, with the step that it landed on. `None` if no step followed it.
pub(crate) fn as_played(pair: &JumpPair, pairs: &Pairs, gamma: f64) -> Option<(usize, JumpPair)> {
    let (start, steps) = (pair.row as usize, &pairs.steps);
    if let Some(interval) = pair.interval {
        return Some((start + interval as usize, pair.clone()));
    }
    let end =
        (start + 1..steps.len()).take(UNREACHED_INTERVAL).take_while(|row| !steps[*row].is_first).last()?;
    let played = JumpPair {
        interval: Some((end - start) as u32),
        reward_between: discounted_mean(steps[start + 1..end].iter().map(|step| step.reward), gamma),
        intrinsic_between: discounted_mean(
            pairs.evidence[start + 1..end].iter().map(|step| step.intrinsic),
            gamma,
        ),
        reward: steps[end].reward,
        intrinsic: pairs.evidence[end].intrinsic,
        is_terminal: steps[end].is_terminal,
        ..pair.clone()
    };
    Some((end, played))
}
