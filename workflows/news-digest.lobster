# yaml-language-server: $schema=taskflow.schema.json
#
# With no model, the built-in summariser quotes the sources. To have one write the digest, set
# TASKFLOW_MODEL (openai/gpt-5-mini, ollama/llama3.2, …).
name: news-digest
description: The day's main stories from your feeds, each told once

args:
  feeds:
    description: RSS, Atom or JSON feeds, as URLs or files
    default:
      - https://feeds.bbci.co.uk/news/world/rss.xml
      - https://www.theguardian.com/world/rss
      - https://feeds.npr.org/1001/rss.xml
  focus:
    description: What the readers care about
    default: What are the day's main stories?
  to:
    description: Where the digest goes, such as slack:C0NEWS, email:desk@example.com or file:news.html
    default: stdout

schedule: {cron: "0 7 * * *", tz: UTC}
# Remembers what was delivered, for `new_only`.
session: session:news-digest
# Where to report a morning on which no digest could be sent:
# on_failure: slack:C0OPS

steps:
  - id: collect
    collect:
      - feed: ${feeds}
        limit: 25

  # Drops old and undated items, copies of one story, and what the readers already have.
  # If nothing is left, the run ends here and sends nothing. The window overlaps yesterday's.
  - id: fresh
    stdin: $collect.json
    provenance: {max_age: 36h, new_only: true}

  - id: digest
    stdin: $fresh.json
    summarize:
      prompt: ${focus}

  - id: send
    stdin: $digest.json
    deliver: ${to}
