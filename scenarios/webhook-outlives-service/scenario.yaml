version: 1
description: >-
  A webhook configuration is a hook, so it stays and goes on calling a Service that the uninstall
  removed.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: dead-webhook, object: ValidatingWebhookConfiguration/shop, message: orders}
  - name: fixed
    values: {fixed: true}
