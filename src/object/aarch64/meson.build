sources += files(
  'code.c',
  'go_rules.c',
  'jumps.c',
  'prologue.c',
  'return_path.c',
)
