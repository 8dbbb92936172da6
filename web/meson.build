# Each file becomes a header, web/NAME.h, that an exporter includes.
foreach name : ['flame_graph.css', 'flame_graph_diff.css']
  sources += custom_target(input: name, output: name + '.h', command: [embed, '@INPUT@', '@OUTPUT@'])
endforeach

foreach name, entry : {'flame_graph.js': 'flame_graph.js', 'viewer.html': 'viewer/main.js'}
  joined = custom_target(
    input: entry,
    output: name,
    depfile: name + '.d',
    command: [find_program('join_modules.py'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  )
  sources += custom_target(input: joined, output: name + '.h', command: [embed, '@INPUT@', '@OUTPUT@'])
endforeach
