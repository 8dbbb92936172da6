sources += files(
  'chunk.c',
  'copy.c',
  'merge.c',
  'pressure.c',
  'profile.c',
  'reader.c',
  'rows.c',
  'transfer.c',
  'writer.c',
)
