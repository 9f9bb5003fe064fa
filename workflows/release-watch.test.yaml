# Run these with `taskflow test`. Nothing is fetched and nothing is sent.
cases:
  - name: announces new stable releases only
    now: 2030-01-07T07:00:00Z
    tz: UTC
    args: {to: stdout}
    seen: [https://code.example/parser/releases/3.1.0]
    steps:
      collect:
        json:
          - &candidate
            sourceUrl: https://code.example/server/releases/2.5.0-rc1
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2030-01-06T20:00:00Z
            source: server
            title: 2.5.0-RC1
          - sourceUrl: https://code.example/server/releases/2.4.1
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2030-01-06T09:00:00Z
            source: server
            title: 2.4.1, with faster search
          - sourceUrl: https://code.example/parser/releases/3.1.0
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2030-01-04T12:00:00Z
            source: parser
            title: 3.1.0
          - sourceUrl: https://code.example/parser/releases/3.0.0
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2029-10-02T12:00:00Z
            source: parser
            title: 3.0.0
    expect:
      deliveries:
        - to: stdout
          text: |
            release-watch
            Monday 7 January 2030, 07:00 UTC

            1. 2.4.1, with faster search
               server · 2030-01-06 · https://code.example/server/releases/2.4.1

  - name: says nothing of a release candidate
    now: 2030-01-07T07:00:00Z
    steps:
      collect: {json: [*candidate]}
    expect:
      outcome: nothing_new
      deliveries: []
