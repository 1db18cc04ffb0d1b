sources = files(
  'events.c',
  'invocation.c',
  'main.c',
  'many.c',
  'pack.c',
  'progress.c',
  'report.c',
  'stats.c',
  'steps.c',
  'summarize.c',
  'timeline.c',
)
