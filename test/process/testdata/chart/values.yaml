# The Helm hook event at which the chart hangs, or "settle" for a claim that never goes.
hangAt: ""
command: [sleep, "86400"]
wreck: false
