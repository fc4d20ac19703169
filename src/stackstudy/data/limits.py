"""The largest input that is accepted. Anything past these is refused before it can fill the memory."""

MAX_FILE_BYTES = 2 * 1024**3
MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
MAX_CLASSES = 100
