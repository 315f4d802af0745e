"""Live sound from a network or a device, on one clock however often it breaks."""
