# Each CRD has 150 kB.
crds: 20
