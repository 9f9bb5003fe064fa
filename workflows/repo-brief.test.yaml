# Run these with `taskflow test`. No repository is read, no model is called and nothing is sent.
cases:
  - name: cites each point, and marks what is old
    now: 2030-01-07T09:00:00Z
    tz: UTC
    args: {to: stdout}
    steps:
      collect: &repository
        json:
          - sourceUrl: https://code.example/shop/commit/9f2c41a
            retrievedAt: 2030-01-07T09:00:00Z
            asOf: 2030-01-04T16:20:00Z
            title: Let customers export invoices as CSV
          - sourceUrl: https://code.example/shop/commit/c01d7e2
            retrievedAt: 2030-01-07T09:00:00Z
            asOf: 2029-11-20T11:00:00Z
            title: Accept gift cards at the checkout
    gates: {review: approve}
    expect:
      deliveries:
        - to: stdout
          text: |
            Repo brief
            Monday 7 January 2030, 09:00 UTC

            1. Let customers export invoices as CSV
               code.example · 2030-01-04 · https://code.example/shop/commit/9f2c41a

            2. Accept gift cards at the checkout
               code.example · 2029-11-20 · [stale] · https://code.example/shop/commit/c01d7e2

            Extracted from the sources by the built-in summariser, without a model.

  - name: waits for a decision before it sends anything
    now: 2030-01-07T09:00:00Z
    steps: {collect: *repository}
    expect:
      outcome: waiting
      deliveries: []
