"""The form in which a file's sound is handed on: 16-bit mono samples."""

SAMPLE_RATE = 16_000
BYTES_A_SECOND = 2 * SAMPLE_RATE
