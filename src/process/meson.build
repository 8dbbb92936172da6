sources += files(
  'cgroups.c',
  'jit.c',
  'locate.c',
  'mappings.c',
  'modules.c',
  'moved_code.c',
  'processes.c',
  'procfs.c',
  'runtime.c',
  'time_namespace.c',
  'unmapped.c',
  'vdso.c',
)
