apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: coupons.teardown.example.com
spec:
  group: teardown.example.com
  scope: Namespaced
  names: {kind: Coupon, plural: coupons}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [code]
              properties:
                code: {type: string, pattern: "^[A-Z]{4}[0-9]{2}$"}
                percent: {type: integer, minimum: 5}
                cents: {type: integer}
              x-kubernetes-validations:
                - rule: has(self.percent) != has(self.cents)
                  message: give exactly one discount
