"""The listening stage of a stream: its queue of sound, its pace, and where it resumes."""
