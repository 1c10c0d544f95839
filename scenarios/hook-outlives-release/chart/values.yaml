fixed: false
customResource: false
