cmocka = dependency('cmocka', required: false)
# The independent reader that the CFI compiler is checked against.
libdw = dependency('libdw', required: false)

unit_tests = [
  'base',
  'broker_protocol',
  'cfi',
  'counters',
  'cpython',
  'damage',
  'demangle',
  'folded_line',
  'jit',
  'jumps',
  'kallsyms',
  'kernel_types',
  'ledger',
  'live',
  'namer',
  'perf_rings',
  'pressure',
  'probe_kernels',
  'probe_site',
  'processes',
  'profile',
  'protobuf',
  'random_stacks',
  'return_path',
  'round_trip',
  'section',
  'sleepers',
  'symbols',
  'text',
  'walk',
]

if cmocka.found() and libdw.found()
  foreach name : unit_tests
    program = executable('test_' + name, 'test_' + name + '.c', dependencies: [core, cmocka, libdw],
                         build_by_default: false)
    # Under qemu-user, /proc shows the emulator's registers. The arm64 guest runs that one.
    # cfi takes longest, so it starts first.
    if name != 'sleepers' or not meson.is_cross_build()
      test(name, program, timeout: 300, priority: name == 'cfi' ? 1 : 0)
    endif
  endforeach
  executable('probe-self', 'probe_self.c', dependencies: [core, cmocka])
endif

executable('name-addresses', 'name_addresses.c', dependencies: core)
executable('loop-ranges', 'loop_ranges.c', dependencies: core)
executable('describe-runtime', 'describe_runtime.c', dependencies: core)
executable('empty-probes', 'empty_probes.c', dependencies: core)
executable('encode-requests', 'encode_requests.c', dependencies: core)
executable('plan-probes', 'plan_probes.c', dependencies: core)
executable('resolve-symbols', 'resolve_symbols.c', dependencies: core)
executable('take-slices', 'take_slices.c', dependencies: core)
executable('compile-table', 'compile_table.c', dependencies: core)
