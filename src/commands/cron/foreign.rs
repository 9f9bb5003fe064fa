//! OpenClaw's flags that taskflow lacks. Each is refused by name, with what to do instead.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, Error, FromArgMatches};

const LACKING: [(&str, &str); 10] = [
    ("url port token password expect-final", "jobs are kept in the state folder, and no gateway is asked"),
    ("timeout", "no gateway is asked; to limit a run, use --timeout-seconds"),
    ("session-key clear-session-key", "use `--session session:ID`"),
    (
        "on-exit on-exit-cwd stream-command stream-cwd stream-mode stream-match stream-batch-ms \
         stream-max-batch-bytes pacing-min pacing-max clear-pacing",
        "jobs start only by the clock; a workflow can wait for an event with a `wait` step",
    ),
    ("trigger-script trigger-once clear-trigger", "use a workflow whose steps have a `when`"),
    ("script script-timeout-seconds script-tool-budget", "use --command or --workflow"),
    (
        "thinking clear-thinking light-context no-light-context tools clear-tools",
        "a --message is one model turn with no tools, and an --agent has its own settings",
    ),
    ("output-max-bytes", "the first MiB of a command's output is passed on"),
    (
        "account clear-account failure-alert-account-id clear-thread-id",
        "name the destination in full with --to, or give it a token of its own in config.toml",
    ),
    (
        "no-failure-alert failure-alert-after failure-alert-cooldown failure-alert-include-skipped \
         failure-alert-exclude-skipped",
        "the first failure alerts, and the same cause does not alert again",
    ),
];

pub struct ForeignFlags;

fn lacking() -> impl Iterator<Item = (&'static str, &'static str)> {
    LACKING.into_iter().flat_map(|(flags, advice)| flags.split_whitespace().map(move |flag| (flag, advice)))
}

impl clap::Args for ForeignFlags {
    fn augment_args(command: Command) -> Command {
        let hidden =
            |(flag, _)| Arg::new(flag).long(flag).hide(true).num_args(0..=1).action(ArgAction::Append);
        command.args(lacking().map(hidden))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ForeignFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        lacking().find(|(flag, _)| matches.contains_id(flag)).map_or(Ok(Self), |(flag, advice)| {
            Err(Error::raw(
                ErrorKind::UnknownArgument,
                format!("taskflow lacks OpenClaw's --{flag}: {advice}\n"),
            ))
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(drop)
    }
}
