"""Audio and video files, as samples."""
