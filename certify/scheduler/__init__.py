"""Which solver runs when, with how much time and memory. Nothing here is trusted. docs/scheduler.md has the plan.

`policy` and `race` make every decision, `lanes` carries them out in threads, and `advice` explains a wide answer.
"""
