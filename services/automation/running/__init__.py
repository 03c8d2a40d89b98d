"""One run of a rule: its event, whose rights it has, and its actions."""
