"""Reading events: from the provider, through the cache and the visibility gate, to an agenda."""
