use lsi_artifacts::episodes::Step;
use lsi_relabel::pairing::{Closing, Trajectory};

use crate::vectors::{json, list, number};

/// The rows are those that the authors' episode ran to, so that every interval is checked, although
/// our episodes end when they end.
#[test]
fn intervals_and_rewards() {
    let mut checked = 0;
    for case in json("pairing.json")["cases"].as_array().unwrap() {
        let (expected, max_steps) = (&case["expected"], number(&case["max_steps"]) as usize);
        let rewards = list::<f32>(&case["reward"]).into_iter().take(number(&expected["rows"]) as usize);
        let steps: Vec<Step> = rewards.map(|reward| Step { reward, ..Step::default() }).collect();
        let (scores, targets) = (list::<f32>(&case["score"]), list::<f32>(&case["score_on_zoomed"]));
        let trajectory = Trajectory { steps: &steps, scores: &scores, intrinsic: &list(&case["intrinsic"]) };

        for row in (0..steps.len()).filter(|row| case["is_zoomed"][row] == true && case["done"][row] == false)
        {
            let ours = trajectory.close(row, targets[row], max_steps, number(&case["gamma"]));
            let theirs = number(&expected["jumping_steps"][row]) as usize;
            if expected["is_calculated"][row] == false || scores[row + theirs] <= targets[row] {
                // The authors count a jump that timed out as measured. It was never reached.
                assert_eq!(ours, None, "{} row {row}", case["name"]);
            } else if theirs == 0 {
                // They also close a jump on its own row. Our interval is at least 1.
                let next = (row + 1..steps.len()).take(max_steps).find(|later| scores[*later] > targets[row]);
                assert_eq!(ours.map(|closing| row + closing.interval), next);
            } else {
                let Closing { interval, reward_between, intrinsic_between } = ours.unwrap();
                assert_eq!(interval, theirs);
                assert!(
                    (f64::from(reward_between + intrinsic_between)
                        - number(&expected["accumulated_reward"][row]))
                    .abs()
                        < 1e-6
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}
