# yaml-language-server: $schema=taskflow.schema.json
# What the central banks said, each weekday morning, without repeating a story.
#
#   taskflow run workflows/market-brief.lobster --arg max_age=7d
#   taskflow serve workflows
#
# Set TASKFLOW_MODEL (openai/gpt-5-mini, ollama/llama3.2, …) to have a model write it. With none, the
# built-in summariser quotes the sources.
name: market-brief
description: A morning briefing from central banks' own announcements

args:
  feeds:
    description: RSS, Atom or JSON feeds, as URLs or files
    default:
      - https://www.federalreserve.gov/feeds/press_all.xml
      - https://www.ecb.europa.eu/rss/press.html
      - https://www.bankofengland.co.uk/rss/news
  max_age:
    description: Older stories are left out. The default lets Monday's run cover Friday
    default: 72h
  to:
    description: Where the briefing goes, such as slack:C0MARKETS or file:markets.html
    default: stdout

schedule: {cron: "0 7 * * 1-5", tz: America/New_York, overlap: replace}
session: session:market-intel
# on_failure: slack:C0OPS

steps:
  - id: collect
    collect:
      - feed: ${feeds}

  - id: fresh
    stdin: $collect.json
    provenance:
      max_age: ${max_age}
      stale: reject
      new_only: true

  - id: brief
    stdin: $fresh.json
    summarize:
      prompt: What moved markets, and why? Put interest rates, inflation and monetary policy first.

  - id: review
    stdin: $brief.json
    approval:
      prompt: Send this briefing?
      expires: 2h
      # notify: slack:C0EDITORS

  - id: send
    stdin: $brief.json
    when: $review.approved
    deliver: ${to}
