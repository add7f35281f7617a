use serde_json::json;

use crate::support::Lab;

#[test]
fn queries_see_a_run_and_its_lineage_and_count_nothing_twice() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    let sql = |query: &str| lab.json(&["lsi-audit", "sql", query, run.id("evaluate")]);
    let online = run.summary("train-agent")["steps"].as_u64().unwrap();
    assert_eq!(sql("SELECT count(*) AS n FROM steps"), json!([{ "n": 400 + online }]));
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
