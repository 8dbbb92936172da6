# Each file becomes a header, web/NAME.h, that an exporter includes.
foreach name : ['flame_graph.css', 'flame_graph.js', 'flame_graph_diff.css']
  sources += custom_target(input: name, output: name + '.h', command: [embed, '@INPUT@', '@OUTPUT@'])
endforeach

viewer = custom_target(
  input: 'viewer/main.js',
  output: 'viewer.html',
  depfile: 'viewer.html.d',
  command: [find_program('join_viewer.py'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)
sources += custom_target(input: viewer, output: 'viewer.html.h', command: [embed, '@INPUT@', '@OUTPUT@'])
