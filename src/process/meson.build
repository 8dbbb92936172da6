sources += files(
  'cgroups.c',
  'jit.c',
  'locate.c',
  'mappings.c',
  'modules.c',
  'processes.c',
  'procfs.c',
  'runtime.c',
  'unmapped.c',
  'vdso.c',
)
