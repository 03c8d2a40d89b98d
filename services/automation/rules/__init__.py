"""What a rule is made of, and how it is checked, stored and put into words."""
