"""What removing heads costs on other tasks."""
