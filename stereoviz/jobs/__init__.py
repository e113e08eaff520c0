"""Planning, executing and queueing runs. The analyses are imported only when needed."""
