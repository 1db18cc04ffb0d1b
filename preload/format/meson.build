zstd_dep = dependency('libzstd')

format_sources = files(
  'buffer.c',
  'chunk.c',
  'chunk_decode.c',
  'chunk_encode.c',
  'container.c',
  'records.c',
)
format_lib = static_library(
  'format',
  format_sources,
  include_directories: preload_include,
  dependencies: zstd_dep.partial_dependency(compile_args: true),
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
format_dep = declare_dependency(
  link_with: format_lib,
  include_directories: preload_include,
  dependencies: zstd_dep,
)
