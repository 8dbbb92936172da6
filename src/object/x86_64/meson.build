sources += files(
  'code.c',
  'go_rules.c',
  'jumps.c',
  'probe_flow.c',
  'probe_forward.c',
  'probe_intruders.c',
  'probe_once.c',
  'probe_resolver.c',
  'probe_slide.c',
  'prologue.c',
  'return_path.c',
)
