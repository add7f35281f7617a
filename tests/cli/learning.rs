//! That the whole pipeline learns.

use crate::support::Lab;

#[test]
fn an_agent_learns_to_follow_signs_from_pixels() {
    let lab = Lab::tiny();
    lab.write("signposts.toml", include_str!("signposts.toml"));
    let summary = lab.run(&["tiny.toml", "signposts.toml"]).summary("evaluate");
    // Chance is 1 in 64.
    assert!(summary["random_success_rate"].as_f64() < Some(0.1), "{summary}");
    assert!(summary["success_rate"].as_f64() > Some(0.7), "{summary}");
}

#[test]
fn an_agent_learns_real_and_binary_actions_from_a_vector() {
    let lab = Lab::odd();
    lab.write("signposts.toml", include_str!("signposts.toml"));
    let summary = lab.run(&["odd.toml", "signposts.toml", "env.id=odd_envs:Dials-v0"]).summary("evaluate");
    // Chance earns 3 of 6, and learning either part alone 4.5.
    assert!(summary["random_mean_return"].as_f64() < Some(3.5), "{summary}");
    assert!(summary["mean_return"].as_f64() > Some(5.0), "{summary}");
}
