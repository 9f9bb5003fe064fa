# Run these with `taskflow test`. Nothing is fetched, no model is called and nothing is sent.
cases:
  - name: sends the approved briefing, and names a source that failed
    now: 2030-01-07T12:00:00Z
    tz: America/New_York
    args: {to: "slack:C0MARKETS"}
    steps:
      collect: &monday
        json:
          - sourceUrl: https://bank.example/press/rates
            retrievedAt: 2030-01-07T12:00:00Z
            asOf: 2030-01-04T19:00:00Z
            title: Bank holds its policy rate
            content: The bank held its policy rate at 3.25%, as inflation eased to 2.4%.
          - sourceUrl: https://bank.example/press/stress-test
            retrievedAt: 2030-01-07T12:00:00Z
            asOf: 2029-12-12T10:00:00Z
            title: Lenders pass the stress test
            content: All eight lenders passed the annual stress test.
        failed_sources:
          - {source: treasury.example/press.xml, reason: HTTP 503}
      brief:
        reply:
          points:
            - text: The policy rate stays at 3.25%, with inflation down to 2.4%.
              sources: [Bank holds its policy rate]
    gates: {review: approve}
    expect:
      deliveries:
        - to: slack:C0MARKETS
          text: |
            Market brief
            Monday 7 January 2030, 07:00 EST

            1. The policy rate stays at 3.25%, with inflation down to 2.4%.
               bank.example: Bank holds its policy rate · 2030-01-04 · https://bank.example/press/rates

            ⚠ Source failed: treasury.example/press.xml (HTTP 503)

            Summarised by test/canned.

  - name: sends nothing that an editor rejects
    now: 2030-01-07T12:00:00Z
    steps: {collect: *monday}
    gates: {review: reject}
    expect:
      outcome: rejected
      deliveries: []

  - name: does not repeat a story
    now: 2030-01-07T12:00:00Z
    seen: [https://bank.example/press/rates]
    steps: {collect: *monday}
    expect:
      outcome: nothing_new
