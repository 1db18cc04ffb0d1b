sources = files(
  'events.c',
  'invocation.c',
  'main.c',
  'progress.c',
  'report.c',
  'stats.c',
)
