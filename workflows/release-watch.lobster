# yaml-language-server: $schema=taskflow.schema.json
#
# It needs no model and no token. A GitHub project's feed is https://github.com/OWNER/NAME/releases.atom
name: release-watch
description: Each new release of the projects that you depend on, announced once

args:
  feeds:
    description: Release feeds, as URLs or files
    default:
      - https://github.com/rust-lang/rust/releases.atom
      - https://github.com/nodejs/node/releases.atom
      - https://github.com/curl/curl/releases.atom
  ignore:
    description: Releases whose title matches this pattern are left out
    default: (^|[^a-z])(alpha|beta|rc|nightly|canary|preview)([^a-z]|$)
  to:
    description: Where the news goes, such as slack:C0PLATFORM or file:releases.atom
    default: stdout

schedule: {every: 6h}
# Remembers what was announced, for `new_only`.
session: session:release-watch
# on_failure: slack:C0OPS

steps:
  - id: collect
    collect:
      - feed: ${feeds}
        limit: 10

  - id: stable
    stdin: $collect.json
    env:
      IGNORE: ${ignore}
    pipeline: jq --slurp 'map(select(.title | test(env.IGNORE; "i") | not))'

  # If nothing is new, the run ends here and sends nothing.
  - id: new
    stdin: $stable.json
    provenance: {max_age: 7d, new_only: true}

  # Items that were not summarised are listed by title, each with its project, date and link.
  - id: send
    stdin: $new.json
    deliver: ${to}
