sources += files(
  'jumps.c',
)
