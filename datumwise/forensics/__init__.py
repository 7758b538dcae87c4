"""Plain tests for what people do by hand: copying, pasting and typing values in. They need no model."""
