clang = find_program('clang', native: true)
libbpf_headers = dependency('libbpf').get_variable('includedir')
# <linux/types.h> needs <asm/types.h>, which Debian keeps in a folder per architecture.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()

bpf_compiler = [
  clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-ffreestanding', '-fno-stack-protector',
  '-Wall', '-Wextra', '-Werror', '-D__TARGET_ARCH_' + host_machine.cpu_family(),
  '-I', meson.project_source_root(), '-I', meson.project_source_root() / 'src',
  '-idirafter', libbpf_headers, '-idirafter', libbpf_headers / multiarch,
  '-idirafter', '/usr/include' / multiarch,
]

bpf_sources = []
foreach name : ['sample', 'sleepers']
  bpf_sources += files(name + '.bpf.c')
  bpf_object = custom_target(name + '.bpf.o',
    input: name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [bpf_compiler, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  sources += custom_target(input: bpf_object, output: name + '.bpf.o.h',
                           command: [embed, '@INPUT@', '@OUTPUT@'])
endforeach
