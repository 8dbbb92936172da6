sources += files(
  'expression.c',
  'row.c',
  'walk.c',
)
sources += files(architecture + '.c')
