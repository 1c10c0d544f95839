apiVersion: v2
name: large
description: As large as an operator's chart, with 3 MB of CRDs, 100 other objects and four hooks.
version: 1.0.0
