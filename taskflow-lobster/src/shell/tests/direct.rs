//! A plain command skips the shell, and cannot tell.

use super::{jumble, render, start};

#[test]
fn a_plain_command_needs_no_shell() {
    let invocation = render("curl -s 'a b' \"c\\\"${v}\" d\\ e \\\n ${v} '' # note\n", "it's\n").unwrap();
    assert_eq!(invocation.direct.clone().unwrap(), ["curl", "-s", "a b", "c\"it's\n", "d e", "it's", ""]);

    let overridden = invocation.clone().with_shell(Some(" bash "));
    assert_eq!((overridden.argv[0].as_str(), overridden.direct), ("bash", None));
    assert_eq!(invocation.clone().with_shell(Some("")), invocation);
}

#[test]
fn anything_more_is_left_to_the_shell() {
    #[rustfmt::skip]
    let sources = [
        "", "true", "echo a", "'cd' a", "time ls", "! ls", "A=1 ls", "ls *", "ls ~", "ls $A", "ls \"`a`\"", "ls > a",
        "ls &", "ls | wc", "ls\nls", "(ls)", "{ ls\n}", "ls\nfi", "ls 'a", "ls \\",
    ];
    for source in sources {
        assert_eq!(render(source, "").unwrap().direct, None, "{source}");
    }
}

#[test]
fn both_forms_give_the_same_arguments() {
    const FRAGMENTS: [&str; 18] = [
        "a", " ", " ", "\t", "'", "\"", "''", "\\", "\\\n", "\n", "#", "=", "!", "}", "]", "é", "${v}",
        "${v}",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut compared = 0;
    while compared < 100 {
        let source = format!("env printf '[%s]' {}", jumble(&mut random, &FRAGMENTS, 10));
        let Ok(invocation) = render(&source, random.choice(["", "a 'b\"\n"]).unwrap()) else { continue };
        if let Some(direct) = &invocation.direct {
            assert_eq!(start(direct, &[]), start(&invocation.argv, &invocation.env), "{source}");
            compared += 1;
        }
    }
}
