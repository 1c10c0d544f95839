apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vouchers.shop.example.com
  {{- if .Values.fixed }}
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Voucher, plural: vouchers}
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
                code: {type: string, pattern: "^[a-z]{4}-[0-9]+$"}
