# Each file becomes a header, web/NAME.h, that an exporter includes.
foreach name : ['flame_graph.css', 'flame_graph_diff.css']
  sources += custom_target(input: name, output: name + '.h', command: [embed, '@INPUT@', '@OUTPUT@'])
endforeach

esbuild = find_program('esbuild')
foreach name, entry : {'flame_graph.js': 'flame_graph.js', 'viewer.html': 'viewer/main.js'}
  bundle = custom_target(
    input: entry,
    output: name,
    depfile: name + '.d',
    command: [find_program('bundle.py'), esbuild, '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  )
  sources += custom_target(input: bundle, output: name + '.h', command: [embed, '@INPUT@', '@OUTPUT@'])
endforeach
