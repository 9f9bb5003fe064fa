# Run these with `taskflow test`. No repository is read, no model is called and nothing is sent.
cases:
  - name: sends and files the approved report
    now: 2030-01-11T15:00:00Z
    args: {to: "email:team@example.com"}
    steps:
      gather: &commits
        json:
          - sourceUrl: https://code.example/shop/commit/9f2c41a
            retrievedAt: 2030-01-11T15:00:00Z
            asOf: 2030-01-10T16:20:00Z
            title: Let customers export invoices as CSV
          - sourceUrl: https://code.example/shop/commit/5b7e903
            retrievedAt: 2030-01-11T15:00:00Z
            asOf: 2030-01-08T10:05:00Z
            title: Stop charging twice when a payment is retried
          - sourceUrl: https://code.example/shop/commit/c01d7e2
            retrievedAt: 2030-01-11T15:00:00Z
            asOf: 2029-12-20T11:00:00Z
            title: Add gift cards
    gates: {review: approve}
    expect:
      deliveries:
        - {to: "email:team@example.com", contains: [export invoices, charging twice], lacks: gift cards}
        - {to: "file:reports/{date}.md", contains: export invoices}

  - name: sends nothing that was not approved
    now: 2030-01-11T15:00:00Z
    steps: {gather: *commits}
    gates: {review: expire}
    expect:
      outcome: expired
      deliveries: []

  - name: asks nobody in a week with no commits
    now: 2030-01-25T15:00:00Z
    steps: {gather: *commits}
    expect:
      outcome: nothing_new
