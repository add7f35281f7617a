use serde_json::json;

use crate::support::Lab;

#[test]
fn queries_see_a_run_and_its_lineage_and_count_nothing_twice() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    let sql = |query: &str| lab.json(&["lsi-audit", "sql", query, run.id("evaluate")]);
    let steps = run.summary("train-agent")["steps"].as_u64().unwrap();
    assert_eq!(sql("SELECT count(*) AS n FROM steps"), json!([{ "n": steps }]));
    assert_eq!(
        sql("SELECT count(*) AS n FROM jump_pairs WHERE round = 0")[0]["n"],
        run.summary("relabel")["jump_pairs"]
    );
    assert_eq!(sql("SELECT count(*) AS n FROM scores"), json!([{ "n": 60 * 81 }]));
    assert_eq!(
        sql("SELECT policy, count(*) AS n FROM episodes GROUP BY policy ORDER BY policy"),
        json!([{ "policy": "agent", "n": 4 }, { "policy": "random", "n": 4 }])
    );
    assert_eq!(sql("SELECT DISTINCT stage FROM metrics").as_array().unwrap().len(), 3);
    assert_eq!(
        sql("SELECT count(*) AS n FROM evidence WHERE decision IN ('jump', 'off_centre')"),
        sql("SELECT count(*) AS n FROM jump_pairs")
    );
}

#[test]
fn the_checks_are_columns_in_a_store_of_the_first_release_and_beside_a_checkpoint() {
    let lab = Lab::unpacked("release-0.1.0.tar.gz");
    for node in ["relabel", "train-agent", "train-agent.checkpoint"] {
        let sql = |query: &str| lab.json(&["lsi-audit", "sql", query, &lab.first_id(node)]);
        let unreached = sql("SELECT pair_id FROM jump_pairs WHERE \"interval\" IS NULL");
        assert_ne!(unreached, json!([]), "{node}");
        assert_eq!(
            sql("SELECT pair_id FROM jump_pairs WHERE never_reached AND trained_interval > 0"),
            unreached
        );
    }
}

#[test]
fn several_runs_are_told_apart_and_results_go_to_files() {
    let lab = Lab::after_smoke();
    let (first, second) = (lab.run(&["stage=collect"]), lab.run(&["stage=collect", "collect.steps=200"]));
    let query = "SELECT run, count(*) AS n FROM steps GROUP BY run ORDER BY n";
    lab.text(&[
        "lsi-audit",
        "sql",
        query,
        first.id("collect"),
        second.field("collect", "path"),
        "--out",
        "counts.csv",
    ]);
    let expected =
        format!("run,n\n{},200\n{},600\n", &second.id("collect")[..12], &first.id("collect")[..12]);
    assert_eq!(std::fs::read_to_string(lab.path("counts.csv")).unwrap(), expected);
    assert!(
        lab.error(&["lsi-audit", "sql", "SELECT * FROM scores", first.id("collect")])
            .contains("have the tables steps")
    );
}
