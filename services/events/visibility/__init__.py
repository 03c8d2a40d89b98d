"""What an actor may see of an event or a task."""
