apiVersion: v2
name: claims
version: 1.0.0
