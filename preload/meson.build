# The library links to no C library, so that it loads beside any glibc or musl. It becomes a header,
# preload/libpreload.so.h, that src/capture/probe/library.c includes.
versions = []
if host_machine.cpu_family() == 'x86_64'
  versions = ['-Wl,--version-script=' + meson.current_source_dir() / 'versions-x86_64.map']
endif
preload = shared_module('preload',
  'allocators.c', 'blocks.c', 'board.c', 'entry.c', 'environment.c', 'exec.c', 'fork.c',
  'handover.c', 'loaded.c', 'loading.c', 'markers.c', 'next.c', 'prefixed.c', 'process.c',
  'program.c', 'redirect.c', 'sampler.c', 'spawn.c', 'start.c', 'strings.c',
  include_directories: includes,
  gnu_symbol_visibility: 'hidden',
  # no-lto: distributions put -flto in CFLAGS, and it would inline the markers out of a probe's reach.
  # optimize-sibling-calls: see loading.c. no-builtin: see strings.c.
  c_args: [
    '-g0', '-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fcf-protection=none',
    '-fomit-frame-pointer', '-fasynchronous-unwind-tables', '-fno-builtin', '-fno-lto',
    '-O2', '-foptimize-sibling-calls',
  ] + cc.get_supported_arguments('-mno-outline-atomics'),
  # initfirst: the environment is restored before any other library's constructor reads it.
  # separate-code: the symbol table, which the library edits, shares no page with code.
  link_args: [
    '-nostdlib',
    '-Wl,-z,initfirst,-z,now,-z,separate-code,--build-id,--hash-style=gnu,--entry=hotwick_entry',
  ] + versions,
  override_options: ['optimization=2', 'b_sanitize=none', 'b_lto=false', 'b_coverage=false'],
)
sources += custom_target(input: preload, output: 'libpreload.so.h', command: [embed, '@INPUT@', '@OUTPUT@'])
sources += files('program.c')
