"""The short-named tools, a module per family. Importing one fills the registry."""
