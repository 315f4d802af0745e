"""From running text to words, and from words to segments."""
