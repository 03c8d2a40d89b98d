"""Moving an event to another calendar."""
