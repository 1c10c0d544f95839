apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
{{- $password := randAlphaNum 24 | b64enc }}
{{- if .Values.kept }}
{{- $password = dig "data" "password" $password (lookup "v1" "Secret" .Release.Namespace .Release.Name) }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
data:
  password: {{ $password }}
