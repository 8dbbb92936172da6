sources += files(
  'address.c',
  'curl.c',
  'http.c',
  'otlp.c',
  'protocol.c',
  'pyroscope.c',
  'pyroscope_name.c',
  'queue.c',
  'secrets.c',
  'sender.c',
  'store.c',
  'verdict.c',
)
