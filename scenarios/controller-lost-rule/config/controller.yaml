apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: controller
    spec:
      serviceAccountName: controller
      terminationGracePeriodSeconds: 1
      containers:
        - name: manager
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              trap exit TERM
              kubectl get nodeconfigs.bootstrap.example.com --all-namespaces || exit 1
              touch /tmp/synced
              sleep infinity & wait
          readinessProbe:
            exec:
              command: [cat, /tmp/synced]
            periodSeconds: 1
