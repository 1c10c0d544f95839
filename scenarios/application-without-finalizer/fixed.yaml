apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  destination: {name: in-cluster}
  sources:
    - {repoURL: https://git.example.com/shop.git, path: chart}
    - {repoURL: https://git.example.com/shop.git, path: login}
