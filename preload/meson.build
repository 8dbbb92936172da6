# The library links to no C library, so that it loads beside any glibc or musl. It becomes a header,
# preload/libsampler.so.h, that src/capture/heap/preload.c includes.
sampler = shared_module('sampler',
  'abi.c', 'allocators.c', 'blocks.c', 'environment.c', 'exec.c', 'handover.c', 'loaded.c',
  'next.c', 'program.c', 'sampler.c', 'spawn.c', 'start.c',
  include_directories: includes,
  gnu_symbol_visibility: 'hidden',
  # no-lto: distributions put -flto in CFLAGS, and it would inline the markers out of a probe's reach.
  c_args: [
    '-g0', '-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fcf-protection=none',
    '-fomit-frame-pointer', '-fasynchronous-unwind-tables', '-fno-builtin-malloc', '-fno-lto',
  ] + cc.get_supported_arguments('-mno-outline-atomics'),
  # initfirst: the environment is restored before any other library's constructor reads it.
  # separate-code: the symbol table, which the library edits, shares no page with code.
  link_args: ['-nostdlib', '-Wl,-z,initfirst,-z,now,-z,separate-code,--build-id,--hash-style=gnu'],
  override_options: ['optimization=2', 'b_sanitize=none', 'b_lto=false', 'b_coverage=false'],
)
sources += custom_target(input: sampler, output: 'libsampler.so.h', command: [embed, '@INPUT@', '@OUTPUT@'])
sources += files('program.c')
