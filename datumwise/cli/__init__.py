"""The `datumwise` command."""
