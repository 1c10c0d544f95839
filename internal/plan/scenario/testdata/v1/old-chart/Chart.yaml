apiVersion: v2
name: old-chart
version: 1.0.0
