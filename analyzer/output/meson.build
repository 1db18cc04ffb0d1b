sources = files(
  'communication_view.c',
  'json.c',
  'loop_view.c',
  'memory_view.c',
  'migration_tables.c',
  'page.c',
  'range_table.c',
  'table.c',
  'text.c',
)
