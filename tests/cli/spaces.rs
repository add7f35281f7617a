//! Observations and actions of every form. `tests/python/odd_envs.py` has the environments.

use lsi_artifacts::episodes::{FRAMES, Step};
use lsi_artifacts::extras::Extras;
use lsi_artifacts::pairs::{Pairs, ShortPair};
use lsi_artifacts::table;
use lsi_vision::Frame;
use serde_json::json;

use crate::support::{Lab, Stages};

fn collect(lab: &Lab, name: &str, settings: &[&str]) -> Stages {
    lab.run_odd(name, &[&["stage=collect"], settings].concat())
}

fn frames(run: &Stages) -> Vec<Frame> {
    FRAMES.open(run.folder("collect")).unwrap().frames(0..120).unwrap()
}

fn rows(run: &Stages) -> (Vec<Step>, Extras) {
    (table::read(run.folder("collect")).unwrap(), Extras::read(run.folder("collect"), 0..120).unwrap())
}

#[test]
fn a_picture_in_any_ordinary_form_gives_the_same_frames() {
    let lab = Lab::odd();
    let plain = frames(&collect(&lab, "Walk", &[]));
    for (name, settings) in [
        ("Rgba", &[][..]),
        ("Floats", &[]),
        ("SignedFloats", &[]),
        ("InTuple", &[]),
        ("WithRagged", &[]),
        ("WithRagged", &["env.key=image"]),
        ("OneBuffer", &[]),
        ("Renders", &[]),
        ("Nested", &["env.key=cameras.front"]),
        ("ChannelsFirst", &["env.picture=channels_first"]),
        ("ColourStack", &["env.picture=stack"]),
    ] {
        assert!(frames(&collect(&lab, name, settings)) == plain, "{name}");
    }
    let grey = frames(&collect(&lab, "GreyInDict", &[]));
    assert_eq!(grey[1].pixels[..3], [plain[1].pixels[0]; 3]);
    assert_eq!(frames(&collect(&lab, "Stack3", &["env.picture=stack"]))[0].pixels[..3], [160; 3]);
}

#[test]
fn what_is_ambiguous_gets_one_message_with_the_key_that_settles_it() {
    let lab = Lab::odd();
    for (name, setting, cause, key) in [
        ("Stack3", "seed=0", "a stack of frames", "`env.picture`"),
        ("Stack4", "seed=0", "a stack of frames", "`env.picture`"),
        ("ColourStack", "seed=0", "a stack of frames", "`env.picture`"),
        ("Symbolic", "seed=0", "a grid of symbols", "`env.picture`"),
        ("Nested", "seed=0", "['cameras.front', 'cameras.rear']", "`env.key`"),
        ("InTuple", "env.vectors=['2']", "none of ['1']", "`env.vectors`"),
        ("Blind", "seed=0", "no picture", "rgb_array"),
        ("TextActions", "seed=0", "action is Text", "MultiDiscrete"),
        ("EverySpace", "env.moves=[0]", "needs Discrete actions", "`env.repeat_all`"),
        ("Walk", "env.success=sometimes", "paid_end", "`env.success`"),
    ] {
        let message = lab.error(&["run", "odd.toml", &format!("env.id=odd_envs:{name}-v0"), setting]);
        assert!(message.contains(cause) && message.contains(key), "{name}: {message}");
        assert!(!message.contains("restarting") && !message.contains("Traceback"), "{name}: {message}");
    }
    assert_eq!(lab.count("collect"), 0);
}

#[test]
fn check_env_says_what_it_took_and_what_it_left_out() {
    let words = [
        "check-env",
        "odd.toml",
        "env.id=odd_envs:Nested-v0",
        "env.key=cameras.front",
        "env.info=['at.cell', 'typo']",
    ];
    let facts = Lab::odd().json(&words);
    let expected = json!({
        "action": ["action: Discrete(2)"],
        "left_out": ["cameras.rear: (16, 16, 3)"],
        "picture": ["cameras.front: uint8 (16, 16, 3), as pixels from 0 to 255"],
        "vector": ["state.cell: ()", "state.clock: (2,)"],
    });
    assert_eq!(facts["taken"], expected);
    assert_eq!(
        [&facts["vector"], &facts["absent_info"], &facts["reports_success"]],
        [&json!(6), &json!(["typo"]), &json!(false)]
    );
}

#[test]
fn vectors_and_chosen_info_are_stored_with_each_step_and_reach_the_pairs() {
    let lab = Lab::odd();
    let run =
        lab.run_odd("Nested", &["env.key=cameras.front", "env.info=['at.cell']", "env.success=info.at.goal"]);
    let (steps, extras) = rows(&run);
    for (row, step) in steps.iter().enumerate().filter(|(_, step)| !step.is_first) {
        let cell = extras.info[row][0] as usize;
        let one_hot = (0..4).map(|other| f32::from(other == cell));
        assert_eq!(extras.vectors[row], one_hot.chain([step.step as f32, 0.5]).collect::<Vec<_>>());
        assert_eq!(step.is_success, cell == 3);
    }
    assert!(extras.info[0][0].is_nan(), "a reset gives none");
    assert_eq!(Pairs::read(run.folder("relabel")).unwrap().extras.vectors, extras.vectors);

    let text = ["run", "odd.toml", "env.id=odd_envs:Nested-v0", "env.key=cameras.front", "env.info=['name']"];
    assert!(lab.error(&text).contains("name is 'walk', and only numbers can be stored"));
}

#[test]
fn every_kind_of_action_reaches_the_environment_as_it_is_stored() {
    let lab = Lab::odd();
    // With labels and jumps too. The environment asserts that each action is in its space.
    let run = lab.run_odd("EverySpace", &["full", "env.info=['gear', 'menu', 'stick']"]);
    let (steps, extras) = rows(&run);
    for row in (0..steps.len()).filter(|row| !steps[*row].is_first) {
        // Eight choices, and then three reals.
        let (action, info) = (&extras.actions[row], &extras.info[row]);
        assert_eq!((steps[row].action, action.len()), (None, 11));
        assert_eq!(info[..2], [action[0] - 1.0, action[6] + 10.0]);
        assert!((info[2] - 5.0 * (action[8] + 1.0)).abs() < 1e-5);
    }
    let sticks = || extras.info.iter().map(|info| info[2]);
    assert!(sticks().any(|stick| stick < 1.0) && sticks().any(|stick| stick > 9.0));
    let transitions = steps.iter().filter(|step| !step.is_first).count();
    assert_eq!(table::read::<ShortPair>(run.folder("relabel")).unwrap().len(), transitions);
}

#[test]
fn a_frame_comes_with_the_action_and_the_reward_that_led_to_it() {
    let lab = Lab::odd();
    let run = collect(&lab, "Echo", &["env.repeat=2", "env.repeat_all=true"]);
    for (step, frame) in rows(&run).0.iter().zip(frames(&run)) {
        let action = step.action.map_or(0, |action| action + 1);
        assert_eq!(frame.pixels[..2], [action as u8, 2 * step.step as u8]);
        assert_eq!((step.tick, step.reward), (2 * step.step, 2.0 * step.action.unwrap_or(0) as f32));
    }
}

#[test]
fn seeds_fit_an_int32() {
    let lab = Lab::odd();
    for seed in 0..4 {
        let (steps, _) = rows(&collect(&lab, "Int32Seed", &[&format!("seed={seed}")]));
        assert!(steps.iter().all(|step| i32::try_from(step.episode).is_ok()));
    }
}
