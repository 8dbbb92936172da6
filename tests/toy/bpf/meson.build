toy_object = custom_target('toy-sample.bpf.o',
  input: meson.project_source_root() / 'bpf/sample.bpf.c',
  output: 'sample.bpf.o',
  depfile: 'sample.bpf.d',
  command: [bpf_compiler, '-iquote', meson.project_source_root() / 'tests/toy',
            '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
toy_programs = custom_target('toy-sample.bpf.o.h', input: toy_object, output: 'sample.bpf.o.h',
                             command: [embed, '@INPUT@', '@OUTPUT@'])
