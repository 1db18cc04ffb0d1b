sources = files(
  'binary.c',
  'finder.c',
  'names.c',
  'origin.c',
  'site.c',
  'symbols.c',
)
