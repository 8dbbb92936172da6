# systemd looks in lib/, whatever the system calls its folder of libraries.
units = 'lib/systemd/system'

foreach name : ['agent', 'broker', 'watch']
  configure_file(input: 'hotwick-' + name + '.service.in', output: '@BASENAME@',
                 configuration: paths, install_dir: units, install_mode: 'rw-r--r--',
                 install_tag: tag)
endforeach
install_data('hotwick-broker.socket', install_dir: units, install_tag: tag)
install_data('hotwick.sysusers', rename: 'hotwick.conf', install_dir: 'lib/sysusers.d',
             install_tag: tag)

foreach name, mode : {'agent.env': '600', 'watch.env': '644'}
  meson.add_install_script('install_settings.sh', files(name), mode,
                           paths['sysconfdir'] / 'hotwick' / name, install_tag: tag)
endforeach
