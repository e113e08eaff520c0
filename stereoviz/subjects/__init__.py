"""What is audited: anything that gives texts scores. Each sort of system has a file here."""
