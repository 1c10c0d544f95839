---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  labels:
    key-dev: x
  name: list-dev
  namespace: argocd
spec:
  destination:
    name: Prod_1
    namespace: dev
  project: default
  source:
    helm:
      values: 'size: s, alert: {{ $labels.pod }}'
      valuesObject:
        dev:
        - dev
        - 1
        - true
    path: chart
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  labels:
    key-prod: x
  name: list-prod
  namespace: argocd
spec:
  destination:
    name: Prod_1
    namespace: prod
  project: default
  source:
    helm:
      values: 'size: l, alert: {{ $labels.pod }}'
      valuesObject:
        prod:
        - prod
        - 1
        - true
    path: chart
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  labels:
    from: generator
    key-own: x
  name: list-own
  namespace: argocd
spec:
  destination:
    name: Prod_1
    namespace: elsewhere
  project: default
  source:
    helm:
      values: 'size: {{values.size}}, alert: {{ $labels.pod }}'
      valuesObject:
        own:
        - own
        - 1
        - true
    path: other
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    base: Big_Blog
    upper: apps/Big_Blog
  name: folders-big-blog
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    path: apps/Big_Blog
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    base: old
    upper: apps/shop
  name: folders-old
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    path: apps/shop/old
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    all: 3 80 config.json config.json shop
  finalizers:
  - resources-finalizer.argocd.argoproj.io/background
  name: files-sales
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    path: apps/shop
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    all: 0 1 config.json config.json shop
  finalizers:
  - resources-finalizer.argocd.argoproj.io/background
  name: files-gone
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    path: apps/shop/old
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    functions: |-
      NORTH a-b b - apps
      - shop
    slugs: my-big-shop one-two one-two-t
  finalizers:
  - example.com/other
  - resources-finalizer.argocd.argoproj.io
  name: matrix-prod-1-dev-shop
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    helm:
      valuesObject:
        kept: stages.yaml
        replicas: 1
    path: apps/shop
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    functions: |-
      NORTH a-b b - apps
      - shop
    slugs: my-big-shop one-two one-two-t
  finalizers:
  - example.com/other
  - resources-finalizer.argocd.argoproj.io
  name: matrix-prod-1-live-shop
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    helm:
      valuesObject:
        kept: stages.yaml
        replicas: 3
    path: apps/shop
    repoURL: REPOSITORY
  syncPolicy:
    syncOptions:
    - CreateNamespace=true
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  name: merge-prod
  namespace: argocd
spec:
  destination:
    namespace: north
    server: https://kubernetes.default.svc
  project: default
  sources:
  - chart: pg
    repoURL: https://charts.invalid
    targetRevision: "3"
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  name: dynamic-first-a
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    path: chart
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  name: dynamic-first-b
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    path: chart
    repoURL: REPOSITORY
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  name: dynamic-1
  namespace: argocd
spec:
  destination:
    name: Prod_1
  project: default
  source:
    path: chart
    repoURL: REPOSITORY
