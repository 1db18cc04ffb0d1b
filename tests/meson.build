foreach suite : ['unit', 'fake', 'fuzz', 'e2e']
  if fs.exists(suite / 'meson.build')
    subdir(suite)
  endif
endforeach
