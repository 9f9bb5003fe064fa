//! Every command, in the order that `commands.list` gives.

use super::{Command, Effect, Flag, FlagKind};

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "approve",
        summary: "Pause until a person approves, then pass the items on",
        words: "",
        flags: &[
            value("prompt", "TEXT", "The question (Approve?)"),
            switch("preview-from-stdin", "Show the first items with the question"),
            value("limit", "N", "How many items to show (5)").or("preview-limit"),
            switch("emit", "Print the request, even on a terminal"),
        ],
        example: "exec ls | approve --prompt 'Keep these?'",
        effect: Effect::None,
    },
    Command {
        name: "ask",
        summary: "Pause for an answer, which becomes the only item",
        words: "",
        flags: &[
            value("prompt", "TEXT", "The question (Input required)"),
            value("schema", "JSON", "What the answer must satisfy (a decision and feedback)"),
            switch("subject-from-stdin", "Show the items with the question"),
            switch("emit", "Print the request, even on a terminal"),
        ],
        example: "exec cat draft.txt | ask --subject-from-stdin",
        effect: Effect::None,
    },
    Command {
        name: "clawd.invoke",
        summary: "The older name of openclaw.invoke",
        words: "",
        flags: INVOKE_FLAGS,
        example: "clawd.invoke --tool sessions_list --action json",
        effect: Effect::Changes("calls_clawd_tool"),
    },
    Command {
        name: "commands.list",
        summary: "List the pipeline commands",
        words: "",
        flags: &[],
        example: "commands.list | pick name,description | table",
        effect: Effect::None,
    },
    Command {
        name: "dedupe",
        summary: "Keep the first of each set of equal items",
        words: "",
        flags: &[value("key", "PATH", "Compare this part of each item")],
        example: "dedupe --key url",
        effect: Effect::None,
    },
    Command {
        name: "diff.last",
        summary: "Store the items, and say whether they differ from last time",
        words: "[KEY]",
        flags: &[value("key", "KEY", "The name to store them under")],
        example: "exec --json cat prices.json | diff.last prices",
        effect: Effect::Changes("writes_state"),
    },
    Command {
        name: "email.triage",
        summary: "Sort email into needs a reply, needs action, and for information",
        words: "",
        flags: &[
            value("limit", "N", "How many to read (20)"),
            value("emit", "report|drafts", "What to emit (report)"),
            switch("llm", "Have a model decide, and draft replies"),
            MODEL,
            TOKEN,
            TEMPERATURE,
            MAX_OUTPUT_TOKENS,
            STATE_KEY,
            value("url", "URL", "Ignored, as in Lobster"),
        ],
        example: "gog.gmail.search | email.triage",
        effect: Effect::None,
    },
    Command {
        name: "exec",
        summary: "Run a program, and emit the lines that it prints",
        words: "[PROGRAM ARG…]",
        flags: &[
            alone("json", "Parse the output; an array becomes its elements"),
            value("shell", "LINE", "Run this line in the shell"),
            value("stdin", "raw|json|jsonl", "Pass the items to the program"),
        ],
        example: "exec --json --shell 'curl -s https://example.com/items'",
        effect: Effect::Changes("local_exec"),
    },
    Command {
        name: "gog.gmail.search",
        summary: "Find Gmail threads with gog",
        words: "",
        flags: &[
            value("query", "TEXT", "A Gmail search (newer_than:1d)"),
            value("max", "N", "How many (20)").or("limit"),
        ],
        example: "gog.gmail.search --query is:unread",
        effect: Effect::Reads("reads_email"),
    },
    Command {
        name: "gog.gmail.send",
        summary: "Send each {to, subject, body} item with gog",
        words: "",
        flags: &[switch("dry-run", "Send nothing")],
        example: "exec --json cat drafts.json | approve | gog.gmail.send",
        effect: Effect::Changes("sends_email"),
    },
    Command {
        name: "groupBy",
        summary: "Gather items into {key, items, count}",
        words: "",
        flags: &[value("key", "PATH", "What to group by")],
        example: "groupBy --key author.name",
        effect: Effect::None,
    },
    Command {
        name: "head",
        summary: "Keep the first items",
        words: "",
        flags: &[value("n", "N", "How many (10)")],
        example: "head --n 3",
        effect: Effect::None,
    },
    Command {
        name: "jq",
        summary: "Run a jq program on each item",
        words: "[PROGRAM…]",
        flags: &[
            alone("slurp", "Run it once, on the array of all items (-s)"),
            alone("null-input", "Run it once, on null (-n)"),
            alone("raw-output", "Changes nothing: a string is an item already (-r)"),
            alone("compact-output", "Changes nothing (-c)"),
        ],
        example: "jq 'select(.score > 5) | .title'",
        effect: Effect::None,
    },
    Command {
        name: "json",
        summary: "Print the items as JSON",
        words: "",
        flags: &[],
        example: "exec ls | json",
        effect: Effect::None,
    },
    Command {
        name: "llm.invoke",
        summary: "Ask a model, with the items as its material",
        words: "[PROMPT…]",
        flags: LLM_FLAGS,
        example: "llm.invoke --prompt 'Rate these' | map --unwrap output",
        effect: Effect::Reads("calls_llm"),
    },
    Command {
        name: "llm_task.invoke",
        summary: "Like llm.invoke, with openclaw as the default provider",
        words: "[PROMPT…]",
        flags: LLM_FLAGS,
        example: "llm_task.invoke --prompt 'Rate these'",
        effect: Effect::Reads("calls_llm"),
    },
    Command {
        name: "map",
        summary: "Wrap or unwrap each item, or set fields from {{path}} templates",
        words: "[KEY=TEXT…]",
        flags: &[
            value("wrap", "KEY", "Make each item {KEY: item}"),
            value("unwrap", "KEY", "Replace each item by its KEY"),
        ],
        example: "map 'label={{id}}: {{title}}'",
        effect: Effect::None,
    },
    Command {
        name: "openclaw.agent",
        summary: "Run one turn of an OpenClaw agent, with the items appended",
        words: "[PROMPT…]",
        flags: &[
            value("prompt", "TEXT", "The message").or("message"),
            value("agent", "ID", "The agent"),
            value("session-key", "KEY", "The session, by key"),
            value("session-id", "ID", "The session, by id"),
            MODEL,
            value("thinking", "LEVEL", "How hard to think"),
            value("timeout", "N", "The time limit, in seconds"),
            switch("local", "Run without the gateway"),
        ],
        example: "openclaw.agent --agent ops --prompt 'Read these'",
        effect: Effect::Changes("calls_openclaw_agent"),
    },
    Command {
        name: "openclaw.invoke",
        summary: "Call a tool of an OpenClaw gateway",
        words: "",
        flags: INVOKE_FLAGS,
        example: "openclaw.invoke --tool sessions_list --action json",
        effect: Effect::Changes("calls_clawd_tool"),
    },
    Command {
        name: "pick",
        summary: "Keep the named fields of each item",
        words: "FIELD,FIELD",
        flags: &[],
        example: "pick id,title",
        effect: Effect::None,
    },
    Command {
        name: "sort",
        summary: "Sort the items, keeping equal ones in order",
        words: "",
        flags: &[value("key", "PATH", "Compare this part of each item"), switch("desc", "Largest first")],
        example: "sort --key score --desc",
        effect: Effect::None,
    },
    Command {
        name: "state.get",
        summary: "Emit a stored value, or null",
        words: "KEY",
        flags: &[],
        example: "state.get cursor",
        effect: Effect::Reads("reads_state"),
    },
    Command {
        name: "state.set",
        summary: "Store the item, or the array of items",
        words: "KEY",
        flags: &[],
        example: "exec date | state.set last-run",
        effect: Effect::Changes("writes_state"),
    },
    Command {
        name: "table",
        summary: "Print the items as a table",
        words: "",
        flags: &[],
        example: "pick id,title | table",
        effect: Effect::None,
    },
    Command {
        name: "template",
        summary: "Turn each item into text, by a {{path | filter}} template",
        words: "[TEXT…]",
        flags: &[
            value("text", "TEXT", "The template"),
            value("file", "PATH", "A file that holds the template"),
        ],
        example: "template '{{title | truncate 40}}'",
        effect: Effect::None,
    },
    Command {
        name: "where",
        summary: "Keep the items for which PATH OP VALUE holds (= != < <= > >=)",
        words: "CONDITION",
        flags: &[],
        example: "where 'score>=5'",
        effect: Effect::None,
    },
    Command {
        name: "workflows.list",
        summary: "List the built-in workflows",
        words: "",
        flags: &[],
        example: "workflows.list | pick name",
        effect: Effect::None,
    },
    Command {
        name: "workflows.run",
        summary: "Run a built-in workflow",
        words: "[NAME]",
        flags: &[
            value("name", "NAME", "One from workflows.list"),
            value("args-json", "JSON", "Its arguments"),
        ],
        example: r#"workflows.run github.pr.monitor --args-json '{"repo":"acme/kit","pr":5}'"#,
        effect: Effect::Changes("writes_state"),
    },
];

const INVOKE_FLAGS: &[Flag] = &[
    value("tool", "NAME", "The tool"),
    value("action", "NAME", "Its action"),
    value("args-json", "JSON", "Its arguments"),
    switch("each", "Call it once for each item"),
    value("item-key", "KEY", "The argument that holds the item (item)"),
    value("url", "URL", "The gateway (OPENCLAW_URL)"),
    TOKEN,
    value("session-key", "KEY", "The session that the call belongs to"),
    switch("dry-run", "Mark the call as a dry run"),
];

const LLM_FLAGS: &[Flag] = &[
    value("prompt", "TEXT", "What to ask"),
    value("provider", "openclaw|pi|http|taskflow", "Who to ask (the first whose URL is set)"),
    MODEL,
    TOKEN,
    TEMPERATURE,
    MAX_OUTPUT_TOKENS,
    value("artifacts-json", "JSON", "An array of further material"),
    value("metadata-json", "JSON", "An object for the adapter"),
    value("output-schema", "JSON", "What the answer must satisfy"),
    value("max-validation-retries", "N", "Further tries when it does not (1)"),
    value("schema-version", "TEXT", "Part of the cache key (v1)"),
    STATE_KEY,
    switch("refresh", "Ask again, whatever is stored"),
    switch("disable-cache", "Neither read nor write the cache"),
];

const MODEL: Flag = value("model", "NAME", "The model");
const TOKEN: Flag = value("token", "TOKEN", "A bearer token");
const TEMPERATURE: Flag = value("temperature", "N", "The sampling temperature");
const MAX_OUTPUT_TOKENS: Flag = value("max-output-tokens", "N", "The longest answer");
const STATE_KEY: Flag = value("state-key", "KEY", "Also keep the answer as this state");

const fn value(name: &'static str, placeholder: &'static str, help: &'static str) -> Flag {
    Flag { name, alias: None, kind: FlagKind::Value(placeholder), help }
}

const fn switch(name: &'static str, help: &'static str) -> Flag {
    Flag { name, alias: None, kind: FlagKind::Switch, help }
}

const fn alone(name: &'static str, help: &'static str) -> Flag {
    Flag { name, alias: None, kind: FlagKind::Alone, help }
}

impl Flag {
    const fn or(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }
}
