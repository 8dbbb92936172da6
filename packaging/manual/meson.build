generate = find_program('generate.py')
modules = files('completions.py', 'help_text.py', 'man_page.py', 'values.py')

# A template, then the name and the folder of what is made from it.
manual = []
foreach row : [
  ['hotwick.1.in', 'hotwick.1', get_option('mandir') / 'man1'],
  ['bash.in', 'hotwick', datadir / 'bash-completion/completions'],
  ['zsh.in', '_hotwick', datadir / (prefix == '/usr' and import('fs').exists('/etc/debian_version')
                                    ? 'zsh/vendor-completions' : 'zsh/site-functions')],
  ['fish.in', 'hotwick.fish', datadir / 'fish/vendor_completions.d'],
]
  manual += custom_target(row[0].split('.in')[0] + '-text',
    input: [row[0], 'help.txt'],
    output: row[1],
    depend_files: modules,
    command: [generate, '@INPUT@', '@OUTPUT@', 'version=' + meson.project_version(),
              'sysconfdir=' + paths['sysconfdir'], 'docdir=' + paths['docdir']],
    env: {'PYTHONDONTWRITEBYTECODE': '1'},
    install: true,
    install_dir: row[2],
    install_tag: tag,
  )
endforeach
alias_target('manual', manual)
