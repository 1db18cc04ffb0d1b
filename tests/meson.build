foreach suite : ['unit', 'fake', 'e2e']
  if fs.exists(suite / 'meson.build')
    subdir(suite)
  endif
endforeach
