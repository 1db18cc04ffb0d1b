sources = files(
  'idle.c',
  'loop.c',
  'loop_calls.c',
  'loop_ranges.c',
  'range_names.c',
  'steps.c',
)
