apiVersion: v2
name: log
version: 1.0.0
