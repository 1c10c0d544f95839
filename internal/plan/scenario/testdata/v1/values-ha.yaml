replicas: 3
ha: true
