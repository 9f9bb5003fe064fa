# yaml-language-server: $schema=taskflow.schema.json
# A briefing on a repository's latest commits and documents. It needs no network, key or configuration:
#
#   taskflow run workflows/repo-brief.lobster
#   taskflow run workflows/repo-brief.lobster --arg repo=../app --arg to=file:app.html --yes
name: repo-brief
description: What changed in a repository, from its commits and documents

args:
  repo:
    description: The repository's folder
    default: .
  max_age:
    description: Anything older is marked as stale
    default: 14d
  to:
    description: Where the briefing goes
    default: stdout

steps:
  - id: collect
    collect:
      - git: ${repo}
        limit: 30
      - files: ${repo}/{*.md,docs/**/*.md}

  - id: fresh
    stdin: $collect.json
    provenance:
      max_age: ${max_age}
      stale: mark

  - id: brief
    stdin: $fresh.json
    summarize:
      prompt: What is new?

  - id: review
    stdin: $brief.json
    approval: Deliver this briefing?

  - id: send
    stdin: $brief.json
    when: $review.approved
    deliver: ${to}
