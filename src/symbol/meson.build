sources += files(
  'answer.c',
  'demangle.c',
  'folded_names.c',
  'jit_feed.c',
  'jit_index.c',
  'jit_namer.c',
  'jit_space.c',
  'jitdump.c',
  'kallsyms.c',
  'kernel_lookup.c',
  'kernel_source.c',
  'llvm_demangle.c',
  'name_cache.c',
  'namer.c',
  'native_source.c',
  'object_finder.c',
  'symbolize.c',
  'perf_map.c',
  'native_tables.c',
  'v8_scripts.c',
  'watchdog.c',
)

# LLVM's demangler is __cxa_demangle in libc++abi.a, from LLVM 18 on with C++20's constraints. A
# partial link takes just that function, and gives it the allocator of llvm_demangle.c.
system_root = meson.get_external_property('sys_root', '')
llvm_folders = []
foreach version : ['22', '21', '20', '19', '18']
  llvm_folders += '-L@0@/usr/lib/llvm-@1@/lib'.format(system_root, version)
endforeach
sources += custom_target('llvm_demangler.o', output: 'llvm_demangler.o', command: [
  cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--gc-sections,-u,__cxa_demangle',
  '-Wl,--wrap=malloc,--wrap=realloc,--wrap=free,--wrap=abort',
  llvm_folders, '-l:libc++abi.a', '-lgcc_eh',
])
# A sanitizer's runtime would otherwise take this copy of the C++ runtime for its own.
libraries += declare_dependency(link_args: '-Wl,--exclude-libs,libcore.a')
