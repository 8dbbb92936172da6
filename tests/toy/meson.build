# hotwick with one more runtime, which steps: see tests/stacks/test_stepping.py. This folder's tables
# come first in the include path, and the three files that depend on them are compiled again.
subdir('bpf')
executable('hotwick-toy',
  'runtime/toy.c', toy_programs,
  '../../src/capture/kernel/bpf_program.c',
  '../../src/capture/stack/remote_runtime.c',
  '../../src/runtime/runtime.c',
  '../../src/cli/main.c',
  dependencies: core,
)
