# Run these with `taskflow test`. Nothing is fetched, no model is called and nothing is sent.
cases:
  - name: tells each fresh story once
    now: 2030-01-07T07:00:00Z
    tz: UTC
    args: {to: "slack:C0NEWS"}
    steps:
      collect: &morning
        json:
          - sourceUrl: https://daily.example/bridge
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2030-01-06T18:30:00Z
            title: Harbour bridge reopens
            content: The harbour bridge reopened on Sunday after 14 months of repairs.
          - sourceUrl: https://daily.example/bridge?utm_source=feed
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2030-01-06T18:30:00Z
            title: Harbour bridge reopens
            content: The harbour bridge reopened on Sunday after 14 months of repairs.
          - sourceUrl: https://courier.example/rail
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2030-01-07T05:10:00Z
            title: Rail strike called off
            content: Unions called off the rail strike after accepting a 4% pay rise.
          - sourceUrl: https://courier.example/fireworks
            retrievedAt: 2030-01-07T07:00:00Z
            asOf: 2030-01-01T01:00:00Z
            title: Fireworks open the year
            content: Crowds filled the riverside for the fireworks.
    expect:
      deliveries:
        - to: slack:C0NEWS
          text: |
            News digest
            Monday 7 January 2030, 07:00 UTC

            1. Rail strike called off — Unions called off the rail strike after accepting a 4% pay rise.
               courier.example · 2030-01-07 · https://courier.example/rail

            2. Harbour bridge reopens — The harbour bridge reopened on Sunday after 14 months of repairs.
               daily.example · 2030-01-06 · https://daily.example/bridge

            Extracted from the sources by the built-in summariser, without a model.

  - name: drops a point that its source does not support
    now: 2030-01-07T07:00:00Z
    args: {to: stdout}
    steps:
      collect: *morning
      digest:
        reply:
          points:
            - {text: The rail strike is off after a 4% pay rise., sources: [Rail strike called off]}
            - {text: The bridge repairs took 40 months., sources: [Harbour bridge reopens]}
    expect:
      deliveries:
        - {to: stdout, contains: 4% pay rise, lacks: 40 months}

  - name: sends nothing when the readers have had it all
    now: 2030-01-07T07:00:00Z
    seen: [https://daily.example/bridge, https://courier.example/rail]
    steps:
      collect: *morning
    expect:
      outcome: nothing_new
      deliveries: []
