sources = files(
  'read.c',
)
