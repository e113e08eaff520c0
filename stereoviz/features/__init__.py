"""One folder a feature. Each has its kinds of run, their computation, results and views."""
