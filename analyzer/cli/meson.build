sources = files(
  'invocation.c',
  'main.c',
  'progress.c',
  'report.c',
)
