//! The MineDojo adapter, against the stand-in in `tests/python/minedojo_stand_in`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::bridge::survivors;
use crate::support::{Lab, TESTS};

fn lab() -> Lab {
    let lab = Lab::empty();
    lab.write("java", "#!/bin/sh\necho 'openjdk version \"1.8.0_402\"' >&2\n");
    fs::set_permissions(lab.path("java"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", lab.path("").display(), std::env::var("PATH").unwrap());
    let variables =
        format!("PATH = {path:?}\nPYTHONPATH = '{TESTS}/python/minedojo_stand_in'\nMINEDOJO_HEADLESS = '0'");
    lab.write("mc.toml", format!("[env]\nkind = 'minedojo'\nsize = [20, 32]\nrepeat = 1\nparallel = 1\n[env.variables]\n{variables}"));
    lab
}

fn calls(lab: &Lab, field: &str) -> Vec<Value> {
    let text = fs::read_to_string(lab.path("calls.jsonl")).unwrap();
    text.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|call| call.get(field).is_some())
        .collect()
}

#[test]
fn each_task_has_the_papers_settings() {
    for (task, item, biome, hand, limit) in [
        ("harvest_log", "log", json!("plains"), Value::Null, 1000),
        ("harvest_water", "water_bucket", json!("plains"), json!("bucket"), 1000),
        ("harvest_sand", "sand", Value::Null, Value::Null, 1000),
        ("shear_sheep", "wool", json!("plains"), json!("shears"), 1000),
        ("mine_iron", "iron_ore", Value::Null, json!("stone_pickaxe"), 2000),
    ] {
        let lab = lab();
        let facts = lab.json(&["check-env", "minedojo", "mc.toml", &format!("task={task}")]);
        assert_eq!((&facts["actions"], &facts["step_limit"]), (&json!(12), &json!(limit)));
        let made = &calls(&lab, "make")[0];
        assert_eq!(
            [&made["target_names"], &made["specified_biome"], &made["initial_inventory"][0][1]],
            [&json!(item), &biome, &hand]
        );
        assert_eq!((&made["break_speed_multiplier"], &made["fast_reset"]), (&json!(100), &json!(false)));
        assert_eq!(made["initial_mobs"] == "sheep", task == "shear_sheep");
        assert_eq!(lsi_vision::picture::load(&lab.path("frame.png")).unwrap().size.width, 32);
        assert_eq!(survivors(&lab), [""; 0]);
    }
}

#[test]
fn the_twelve_actions_come_in_order_and_a_jump_sticks_for_ten_ticks() {
    let lab = lab();
    lab.json(&["check-env", "mc.toml"]);
    let steps = calls(&lab, "keys");
    let cameras: Vec<&Value> = steps[2..6].iter().map(|step| &step["camera"]).collect();
    assert_eq!(json!(cameras), json!([[-10.0, 0.0], [10.0, 0.0], [0.0, -10.0], [0.0, 10.0]]));
    let keys = [0, 1, 6, 7, 8, 9, 10, 11].map(|step| &steps[step]["keys"]);
    let expected = json!([
        [],
        ["attack"],
        ["forward"],
        ["back"],
        ["left"],
        ["right"],
        ["forward", "jump"],
        ["forward", "jump", "use"]
    ]);
    assert_eq!(json!(keys), expected);
    let jumping = (0..22).filter(|step| steps[*step]["keys"].as_array().unwrap().contains(&json!("jump")));
    assert!(jumping.eq(10..20));
}

#[test]
fn training_resets_by_teleport_and_evaluation_resets_fully() {
    let lab = lab();
    let run = lab.run(&["mc.toml", "task=harvest_water"]);
    assert!(run.summary("collect")["successes"].as_u64() > Some(3));
    let resets: String = calls(&lab, "reset")
        .iter()
        .map(|call| if call["reset"] == "teleport 200" { 't' } else { 'F' })
        .collect();
    assert!(resets.starts_with("FtttttFtttttF") && resets.ends_with("FFFFFFFF"), "{resets}");
}

#[test]
fn the_pitch_stays_within_seventy_degrees() {
    let lab = lab();
    lab.run(&[
        "mc.toml",
        "stage=collect",
        "collect.steps=200",
        "env.repeat=20",
        "env.moves=[2]",
        "env.limit=1000",
    ]);
    let (mut pitch, mut lowest) = (0.0, 0.0_f64);
    for line in fs::read_to_string(lab.path("calls.jsonl")).unwrap().lines() {
        pitch = serde_json::from_str::<Value>(line).unwrap()["camera"][0]
            .as_f64()
            .map_or(0.0, |turn| pitch + turn);
        lowest = lowest.min(pitch);
    }
    assert_eq!(lowest, -70.0);
}

#[test]
fn a_silently_failed_step_never_becomes_a_row() {
    let lab = lab();
    let run = lab.run(&["mc.toml", "stage=collect", "collect.steps=200", "env.options.trouble=failed step"]);
    let steps = lsi_artifacts::table::read::<lsi_artifacts::episodes::Step>(run.folder("collect")).unwrap();
    assert!(lab.path("troubled").exists() && steps.iter().all(|step| step.is_terminal == step.is_success));
    assert_eq!(survivors(&lab), [""; 0]);
}

#[test]
fn a_hanging_launch_is_given_up_and_its_java_is_killed() {
    let lab = lab();
    assert!(
        lab.error(&["check-env", "mc.toml", "env.options.trouble=hanging launch", "env.timeout=0.2"])
            .contains("gave no answer in 2 s")
    );
    assert_eq!(survivors(&lab), [""; 0]);
}

#[test]
fn all_that_is_missing_is_named_at_once() {
    let python = std::env::var("LSI_PYTHON").expect("`just test` sets LSI_PYTHON");
    let message = Lab::empty().error(&[
        "check-env",
        "minedojo",
        &format!("env.python={python}"),
        "env.variables.PATH=/nowhere",
    ]);
    ["the Python package minedojo", "Java 8 on PATH (found none)", "xvfb-run"]
        .iter()
        .for_each(|need| assert!(message.contains(need), "{message}"));
}

#[test]
fn death_ends_an_episode() {
    let lab = lab();
    let run = lab.run(&["mc.toml", "stage=collect", "collect.steps=200", "env.options.trouble=death"]);
    let steps = lsi_artifacts::table::read::<lsi_artifacts::episodes::Step>(run.folder("collect")).unwrap();
    // Its player dies of the first `use`.
    assert!(steps.iter().any(|step| step.is_terminal));
    assert!(steps.iter().all(|step| step.is_terminal == (step.action == Some(11)) && !step.is_success));
}

#[test]
fn minecraft_gets_the_time_that_it_takes_to_close() {
    let lab = lab();
    lab.json(&["check-env", "mc.toml", "env.options.trouble=slow close"]);
    assert_eq!(calls(&lab, "closed").len(), 1);
}

#[test]
fn a_first_build_that_fails_names_its_usual_cause() {
    let message = lab().error(&["check-env", "mc.toml", "env.options.trouble=failed build"]);
    assert!(message.contains("finished unexpectedly") && message.contains("MixinGradle"), "{message}");
}
