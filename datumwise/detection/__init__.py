"""From a table to a result that a person can act on."""
