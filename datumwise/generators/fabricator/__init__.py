"""Tables made up from nothing, by random scripts like those that people write."""
