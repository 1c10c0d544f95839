fixed: false
kept: false
