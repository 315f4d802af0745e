"""OpenAI's realtime translation and transcription."""
