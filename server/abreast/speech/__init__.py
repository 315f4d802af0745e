"""Sound: `media` reads it from files, `recognition` turns it into words, and `live` does so in a stream."""
