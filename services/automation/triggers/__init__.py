"""What sets a rule off: a write, a change at a provider, the clock, a webhook or a person."""
