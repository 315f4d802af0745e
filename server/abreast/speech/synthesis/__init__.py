"""Words to samples: voices, the process that runs them, and what to say when."""
