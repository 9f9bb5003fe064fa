use super::{after_first, assert_one_problem_each, problems_in};
use crate::Dialect;

#[test]
fn common_mistakes_are_warned_of() {
    let cases = [
        ("{id: a, run: exec --json date}", "Warning at «exec»: `exec` is a pipeline stage"),
        ("{id: a, run: date | approve}", "Warning at «approve»"),
        (
            "{id: a, run: 'echo {{ city }}'}",
            "Warning at «{{ city }}»: nothing replaces `{{ city }}`; write `${city}`",
        ),
        (
            "{id: a, run: 'echo ${first.stdout}'}",
            "Warning at «${first.stdout}»: nothing replaces `${first.stdout}`; write `$first.stdout`",
        ),
        ("{id: a, run: 'echo ${{ steps.first.output }}'}", "Warning at «${{ steps.first.output }}»"),
        ("{id: a, run: echo $LOBSTER_STEP_FIRST}", "Warning at «LOBSTER_STEP_FIRST»: nothing sets"),
        ("{id: a, run: echo $city}", "Warning at «$city»: `$city` is a shell variable, not the arg"),
        (
            "{id: a, run: 'echo ${citty}'}",
            "Warning at «${citty}»: the workflow has no arg `citty`; did you mean `${city}`?",
        ),
        ("{id: a, run: echo $first.output}", "Warning at «$first.output»: a step's result has no `output`"),
        ("{id: a, run: echo $frist.stdout}", "Warning at «$frist.stdout»"),
        (
            "{id: a, run: x, when: $first.approved}",
            "Warning at «$first.approved»: step `first` has no `approval`",
        ),
        ("{id: a, run: x, when: '${loud}'}", "Warning at «${loud}»: the workflow has no arg"),
        (
            "{id: a, approval: 'Go to ${city}?'}",
            "Warning at «${city}»: nothing replaces `${city}` in a gate's own text",
        ),
        ("{id: a, run: x, stdin: {a: $first.json}}", "Warning at «$first.json»: nothing replaces"),
        ("{id: a, run: eval $first.stdout}", "Warning at «$first.stdout»: in `eval`"),
        (r#"{id: a, run: 'python3 -c "print(${city})"'}"#, "Warning at «${city}»: `python3` would run"),
    ];
    assert_one_problem_each(&Dialect::default(), &cases);
}

#[test]
fn ordinary_shell_is_left_alone() {
    let commands = [
        "docker ps --format '{{.Names}}' | sort | head -n 3 | jq .",
        "for f in a b; do cat $f.json ${f}.txt; done",
        "exec ./server ${HOME} ${PORT:-80} ${name%.txt}",
        r#"city=Bern; echo "$city" $LOBSTER_ARG_CITY $5.00"#,
        "${city} $first.json.name $(( $first.json.n + 1 ))",
    ];
    for command in commands {
        let text = after_first(&format!("id: a\n    run: |\n      {command}"));
        assert_eq!(problems_in(&text, &Dialect::default()), [""; 0], "{command}");
    }
    let template = after_first("{id: a, pipeline: \"template '{{city}}'\"}");
    assert_eq!(problems_in(&template, &Dialect::default()), [""; 0]);
}
