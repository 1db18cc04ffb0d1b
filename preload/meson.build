preload_include = include_directories('.')
subdir('format')

fs = import('fs')
cuda_dirs = get_option('toolkit_include')
if cuda_dirs.length() == 0
  roots = ['/usr/local/cuda', '/opt/cuda']
  nvcc = find_program('nvcc', required: false)
  if nvcc.found()
    roots = [fs.parent(fs.parent(nvcc.full_path()))] + roots
  endif
  foreach root : roots
    foreach dir : ['include', 'extras/CUPTI/include', 'targets/x86_64-linux/include']
      if root != '/usr' and fs.is_dir(root / dir)
        cuda_dirs += root / dir
      endif
    endforeach
  endforeach
endif
cuda_args = []
foreach dir : cuda_dirs
  cuda_args += ['-isystem' + dir]
endforeach
cuda_headers_dep = declare_dependency(
  compile_args: cuda_args,
  include_directories: include_directories('cupti/c_shim'),
)

have_preload = get_option('preload').require(
  cc.check_header('cupti.h', args: cuda_args),
  error_message: 'cuda.h and cupti.h were not found: set -Dtoolkit_include',
).allowed()
if not have_preload
  message('Building the analyzer alone: libtrace.so needs the CUDA and CUPTI headers')
  subdir_done()
endif
