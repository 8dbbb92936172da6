# Everything that is installed beside the binary. tools/package.sh picks it by this tag.
tag = 'data'
prefix = get_option('prefix')
datadir = get_option('datadir')
paths = {
  'bindir': prefix / get_option('bindir'),
  'sysconfdir': prefix / get_option('sysconfdir'),
  'docdir': prefix / datadir / 'doc/hotwick',
}

subdir('manual')
subdir('systemd')
install_subdir('../docs', strip_directory: true, install_dir: paths['docdir'], install_tag: tag)
