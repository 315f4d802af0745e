"""The inputs of a stream, which turn what a client sends into words and the ends of segments."""
