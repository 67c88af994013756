"""Running a model: `plain` keeps every gate, for people; `tuned` is fast, and keeps none."""
