sources += files(
  'destination.c',
  'history.c',
  'leftovers.c',
  'loss.c',
  'output_file.c',
  'output_stream.c',
  'session.c',
  'slices.c',
  'stream.c',
)
