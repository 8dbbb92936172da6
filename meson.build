project('hotwick', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'b_pie=true', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHOTWICK_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wformat=2', '-Wno-format-nonliteral', '-Wmissing-prototypes',
  language: 'c',
)

# It runs as root on input from other users. The sanitizers have checks of their own.
if get_option('b_sanitize') == 'none' and get_option('optimization') != '0'
  add_project_arguments('-fstack-protector-strong', '-fstack-clash-protection', language: 'c')
  if cc.get_define('_FORTIFY_SOURCE') == ''
    add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
  endif
endif
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

includes = include_directories('src', '.')
libraries = [
  dependency('threads'),
  dependency('libbpf', version: '>= 1.1'),
  dependency('libpcre2-8'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('liblzma'),
  dependency('libxxhash'),
  dependency('jansson'),
  # wcwidth() would depend on the installed locales. Static, as loading it adds 7% to start-up.
  dependency('libutf8proc', static: true),
  # Only its headers: the agent loads the library when it starts.
  dependency('libcurl', version: '>= 7.66').partial_dependency(compile_args: true),
  cc.find_library('iberty'),
  cc.find_library('m'),
]

# Each architecture has files of this name, such as src/unwind/x86_64.c and src/object/x86_64/.
architecture = host_machine.cpu_family()
if architecture == 'x86_64'
  libraries += cc.find_library('Zydis')
elif architecture != 'aarch64'
  error('hotwick runs on x86-64 and arm64, not on ' + architecture)
endif

# Each folder adds its files to `sources`; everything but main() is one library that tests link.
sources = []
embed = find_program('src/base/embed.py')
subdir('bpf')
subdir('preload')
subdir('web')
foreach folder : ['base', 'language', 'unwind', 'object', 'runtime', 'process', 'profile',
                  'symbol', 'analysis', 'format', 'push', 'capture', 'broker', 'session', 'cli']
  subdir('src' / folder)
endforeach

core = declare_dependency(
  link_with: static_library('core', sources, include_directories: includes, dependencies: libraries),
  include_directories: includes,
  dependencies: libraries,
)
executable('hotwick', 'src/cli/main.c', dependencies: core, install: true)

subdir('packaging')
subdir('tests/unit')
subdir('tests/fuzz')
if architecture == 'x86_64'
  subdir('tests/toy')
endif
