"""The limits of docs/specifications/formats.md. Input past one is refused before memory is set aside for it."""

PHOTO_PIXELS = 500_000_000
PHOTO_SIDE = 100_000
VIDEO_SECONDS = 600
OBJECTS = 10_000
PHOTOS = 50_000
NAME_CHARACTERS = 200
COPY_SIDE = 2048
COPY_BYTES = 16 << 20
JSON_BYTES = 32 << 20
PROFILE_BYTES = 4 << 30
ENTRY_GROWTH = 16  # times its packed size. Photos and tensors hardly shrink, so an entry past this is neither.
