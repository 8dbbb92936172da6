sources += files(
  'buffer.c',
  'error.c',
  'file.c',
  'intern.c',
  'mapped_file.c',
  'memory.c',
  'near_names.c',
  'pool.c',
  'table.c',
  'text.c',
  'warnings.c',
)
