# yaml-language-server: $schema=taskflow.schema.json
#
# It reads the clones as they are, so keep them up to date. With no model, the built-in summariser
# quotes the commits. To have one write the report, set TASKFLOW_MODEL (openai/gpt-5-mini, …).
name: weekly-report
description: What the team shipped this week, checked by a person, sent and filed

args:
  repos:
    description: Folders of git clones
    default: [.]
  to:
    description: Where the report goes, such as email:team@example.com or slack:C0TEAM
    default: stdout

schedule: {cron: "0 15 * * 5", tz: UTC}
# on_failure: slack:C0OPS

steps:
  - id: gather
    collect:
      - git: ${repos}
        limit: 300
      # Work that leaves no commit:
      # - files: notes/*.md

  # In a week with no commits, the run ends here and sends nothing.
  - id: week
    stdin: $gather.json
    provenance: {max_age: 7d}

  - id: generate
    stdin: $week.json
    summarize:
      prompt: What did the team ship? Put features and fixes that users will notice first.

  # The run waits for `taskflow approve ID`, until Monday afternoon at the latest.
  - id: review
    stdin: $generate.json
    approval:
      prompt: Send this week's report?
      expires: 3d
      # notify: slack:C0LEADS

  - id: deliver
    stdin: $generate.json
    deliver: ["${to}", "file:reports/{date}.md"]
