sources = files(
  'json.c',
  'page.c',
  'table.c',
  'text.c',
)
