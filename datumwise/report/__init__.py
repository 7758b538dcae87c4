"""Results in words: the summary on the terminal, and the HTML page."""
