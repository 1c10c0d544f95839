apiVersion: v2
name: shop
description: A database, and a hook that removes its PVC but may not wait for that.
version: 1.0.0
