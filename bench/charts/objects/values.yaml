count: 200
