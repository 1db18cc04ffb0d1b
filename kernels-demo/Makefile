# `make` builds everything; `make demos`, `make cases` and `make healthy` build one group, and
# `make streams` one demo. nvcc.mk lists the variables.

ROOT := $(realpath ..)
include nvcc.mk

# Code for one architecture runs on no GPU of another major version.
OTHER_ARCH ?= $(if $(filter sm_7%,$(ARCH)),80,75)

DEMOS := $(basename $(wildcard *.cu)) vector_add_wrong_arch first_launch_ptx
CASES := $(basename $(wildcard cases/*.cu)) cases/jit_native
HEALTHY := $(basename $(wildcard healthy/*.cu))

.PHONY: all demos cases healthy $(DEMOS)
all: demos cases healthy
demos: $(DEMOS)
cases: $(addprefix $(OUT)/,$(CASES))
healthy: $(addprefix $(OUT)/,$(HEALTHY))
$(DEMOS): %: $(OUT)/%

$(OUT)/%: %.cu $(wildcard *.h)
	$(compile)

$(OUT)/vector_add_wrong_arch: CODE = -gencode arch=compute_$(OTHER_ARCH),code=sm_$(OTHER_ARCH)
$(OUT)/vector_add_wrong_arch: vector_add.cu demo.h
	$(compile)

$(OUT)/first_launch_ptx: CODE = $(PTX_ONLY)
$(OUT)/first_launch_ptx: first_launch.cu demo.h
	$(compile)

$(OUT)/cases/jit: CODE = $(PTX_ONLY)
$(OUT)/cases/jit_native: cases/jit.cu $(wildcard *.h)
	$(compile)

$(OUT)/cases/%_cublas: LIBS = $(CUBLAS)

$(addprefix $(OUT)/,$(filter cases/app_% healthy/app_%,$(CASES) $(HEALTHY))): app.cuh
$(addprefix $(OUT)/,$(filter cases/forum_% healthy/forum_%,$(CASES) $(HEALTHY))): forum.cuh
$(addprefix $(OUT)/,$(filter cases/lab_% healthy/lab_%,$(CASES) $(HEALTHY))): lab.cuh
