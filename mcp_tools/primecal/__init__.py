"""PrimeCal's tools, a module per family, with the JSON and the arguments that they share."""
