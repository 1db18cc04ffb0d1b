# How every CUDA program here is built: as users build theirs, with plain nvcc and static cudart.
# The including Makefile sets ROOT to the repository's root.
#
#   OUT        where the programs go
#   ARCH       the GPU to build for; by default this machine's, or sm_90 if it has none
#   NVCCFLAGS  added to every command

OUT ?= $(ROOT)/build/demos
NVCC ?= $(or $(shell command -v nvcc),/usr/local/cuda/bin/nvcc)
CAPABILITY := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
	sed -n '1s/^\([0-9]*\)\.\([0-9]\)$$/\1\2/p')
ARCH ?= sm_$(or $(CAPABILITY),90)

CODE = -arch=$(ARCH)
PTX_ONLY = -arch=$(subst sm_,compute_,$(ARCH))
CUDA_LIB = $(dir $(shell command -v $(NVCC)))../lib64
CUDA_RPATH = -Xlinker -rpath=$(abspath $(CUDA_LIB))
CUBLAS = -lcublas $(CUDA_RPATH)

# Compiling from the root keeps the paths in debug information and __FILE__ relative to it.
define compile
@mkdir -p $(@D)
cd $(ROOT) && $(NVCC) -g -O2 -std=c++17 -Ikernels-demo -Xcompiler -ffile-prefix-map=$(ROOT)=. \
	$(CODE) $(NVCCFLAGS) $(FLAGS) -o $(abspath $@) $(patsubst $(ROOT)/%,%,$(abspath $<)) $(LIBS)
endef

.DELETE_ON_ERROR:
