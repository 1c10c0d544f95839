apiVersion: example.com/v2
kind: Widget
metadata: {name: first}
spec: {shade: green}
