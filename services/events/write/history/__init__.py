"""Recording what assistants and rules wrote, and undoing it."""
