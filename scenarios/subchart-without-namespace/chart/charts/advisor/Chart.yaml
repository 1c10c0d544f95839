apiVersion: v2
name: advisor
version: 1.0.0
