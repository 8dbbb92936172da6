sources += files(
  'chunk.c',
  'copy.c',
  'merge.c',
  'profile.c',
  'reader.c',
  'rows.c',
  'transfer.c',
  'writer.c',
)
