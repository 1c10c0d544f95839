version: 1
description: >-
  The CRD is in templates/ with no keep policy, so the uninstall deletes every Voucher that users
  have made.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: collateral, code: takes-user-data, object: CustomResourceDefinition/vouchers.shop.example.com}
  - name: fixed
    values: {fixed: true}
