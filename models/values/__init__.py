"""Value types, errors and checks on input. Nothing here touches the database."""
