"""The files that a voice-over can be written as, by their endings."""

from typing import NamedTuple


class DubFormat(NamedTuple):
    container: str
    codec: str
    """Both are FFmpeg's names."""
    has_pictures: bool = False


DUB_FORMATS = {
    ".mp4": DubFormat("mp4", "aac", has_pictures=True),
    ".m4v": DubFormat("mp4", "aac", has_pictures=True),
    ".mov": DubFormat("mov", "aac", has_pictures=True),
    ".mkv": DubFormat("matroska", "libopus", has_pictures=True),
    ".webm": DubFormat("webm", "libopus", has_pictures=True),
    ".mp3": DubFormat("mp3", "libmp3lame"),
    ".m4a": DubFormat("ipod", "aac"),
    ".aac": DubFormat("adts", "aac"),
    ".ogg": DubFormat("ogg", "libopus"),
    ".opus": DubFormat("opus", "libopus"),
    ".flac": DubFormat("flac", "flac"),
    ".wav": DubFormat("wav", "pcm_s16le"),
}
