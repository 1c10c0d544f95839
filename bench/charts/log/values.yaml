bytes: 1000000
