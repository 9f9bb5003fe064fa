use super::*;
use crate::document::tests::load;

const FILE: &str = r#"
args: {city: {default: Graz}, loud: {default: false}}
steps:
  - {id: a-b, run: 'echo "${city}"', retry: {max: 3}}
  - {id: a_b, when: "${loud}", run: beep}
  - {id: 2nd, for_each: $a-b.json, steps: [{id: one, run: "echo $item.json\ndate"}]}
  - {id: gate, stdin: $2nd.json, approval: Go?, when: $a-b.json != null}
"#;

#[test]
fn mermaid_names_are_distinct_and_labels_escaped() {
    let workflow = load(FILE);
    let expected = r#"flowchart TD
  a_b["a-b\nrun: echo &quot;Graz&quot;"]
  a_b_2["a_b\nrun: beep"]
  s_2nd["2nd\nfor_each: $a-b.json"]
  gate{"gate\napproval gate"}

  a_b -->|next| a_b_2
  a_b_2 -->|next| s_2nd
  a_b -->|for_each| s_2nd
  s_2nd -->|next| gate
  s_2nd -->|stdin| gate
  a_b -->|when: $a-b.json != null| gate"#;
    assert_eq!(graph(&workflow, workflow.default_args(), GraphFormat::Mermaid), expected);
}

#[test]
fn long_details_are_cut() {
    let workflow = load(&format!("steps: [{{id: a, run: {}}}]", "é".repeat(76)));
    let expected =
        format!("Workflow Graph\n\nNodes:\n- a [run] (run: {}…)\n\nEdges:\n- (none)", "é".repeat(74));
    assert_eq!(graph(&workflow, workflow.default_args(), GraphFormat::Ascii), expected);
}

#[test]
fn a_plan_settles_only_the_conditions_on_args() {
    let workflow = load(FILE);
    let expected = r#"[DRY RUN] Would execute 4 steps:

  1. a-b
     run: echo "Graz"
     retry: up to 3 attempts
  2. a_b [skipped: its condition is false]
  3. 2nd
     for_each: $a-b.json
     1. one
        run: echo $item.json
          date
  4. gate
     when: $a-b.json != null
     stdin: $2nd.json
     approval: Go?"#;
    assert_eq!(plan(&workflow, workflow.default_args()), expected);
}
