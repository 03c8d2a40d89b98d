"""Everyday requests on made-up calendars, with the calls that a model chose for them."""
