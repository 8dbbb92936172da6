sources += files(
  'language.c',
  'python.c',
)
