/* Shortened names, and whose code a frame is. */
#include "symbols/names.h"

#include <gelf.h>

#include "model/builder.h"
#include "symbols/binary.h"
#include "symbols/origin.h"
#include "symbols/symbols.h"

static void test_names_are_cut_down(void) {
    static const char *const cases[][3] = {
        {"_Z3addPfi", "add", "add"},
        {"_ZN2ns5solveIfLi4EEEvPT_", "ns::solve<float, 4>", "solve<float, 4>"},
        {"_ZN12_GLOBAL__N_16hiddenEv", "hidden", "hidden"},
        {"triton_poi_fused_0", "triton_poi_fused_0", "triton_poi_fused_0"},
        {"_Znot mangled", "_Znot mangled", "_Znot mangled"},
        {"unsigned int a::b<c::d<e::f> >(int) [clone .cold]", "a::b<c::d<e::f> >", "b<d<f>>"},
        {"grid::operator<<(int) const", "grid::operator<<", "grid"},
        {"step(int)::{lambda(float)#2}::operator()(float) const",
         "step::{lambda(float)#2}::operator()", "step"},
        {"void at::each<128, 4, at::copy(at::It&)::{lambda()#3}::operator()() const::{lambda()#7}>"
         "(int)",
         NULL, "each<128, 4, copy>"},
        {"void at::vectorized_elementwise_kernel<4, at::CUDAFunctor_add<float>, std::array<char*, "
         "3ul> >(int)",
         NULL, "vectorized_elementwise_kernel<CUDAFunctor_add, float, …>"},
        {"void "
         "cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x64_32x6_tn_align8>()",
         NULL, "Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x64_32x6_tn_align8, …>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *demangled = names_demangle(cases[i][0]);
        g_autofree char *function = names_function(demangled), *brief = names_short(demangled);
        if (cases[i][1])
            g_assert_cmpstr(function, ==, cases[i][1]);
        g_assert_cmpstr(brief, ==, cases[i][2]);
    }
}

static void test_any_text_gets_a_name(void) {
    static const char *const pieces[] = {
        "<",   ">", "(", ")", "{",        "}",      "[",
        "::",  " ", ",", "a", "operator", " const", "(anonymous namespace)::",
        "\xff"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 80); count--;)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *brief = names_short(text->str);
        g_assert_cmpstr(brief, !=, "");
    }
}

static string_id intern(struct model *model, const char *text) {
    return model_intern(model, text, strlen(text));
}

/* Levels are "module|function|file|line", innermost first; a script's have no module. */
static uint32_t add_chain(struct model *model, const char *levels) {
    g_auto(GStrv) rows = g_strsplit(levels, ";", -1);
    uint32_t caller = MODEL_NONE;
    for (guint i = g_strv_length(rows); i-- > 0; caller = model->frames->len - 1) {
        g_auto(GStrv) parts = g_strsplit(rows[i], "|", -1);
        struct model_module module = {intern(model, parts[0])};
        struct model_symbol symbol = {intern(model, parts[1]), intern(model, parts[2]), 0,
                                      g_ascii_strtoull(parts[3], NULL, 10)};
        struct model_frame frame = {0x1f3,
                                    0,
                                    caller,
                                    module.path ? model->modules->len : MODEL_NONE,
                                    model->symbols->len,
                                    symbol.function != 0};
        g_array_append_val(model->modules, module);
        g_array_append_val(model->symbols, symbol);
        g_array_append_val(model->frames, frame);
    }
    return caller;
}

#define TORCH "/env/lib/python3.12/site-packages/torch/"
#define IN_TORCH TORCH "lib/libc10_cuda.so|||0;/usr/bin/python3.12|||0"

static void test_the_site_is_the_users_own(void) {
    static const struct {
        const char *native, *script, *expected;
    } cases[] = {
        {"app|libcudart_static_1||0;app|cudaLaunchKernel||0;"
         "app|_Z23__device_stub__Z5scalePfPf|/tmp/tmpxft_1.cudafe1.stub.c|13;"
         "app|scale|/s/a.cu|3;app|main|/s/a.cu|40",
         "", "a.cu:40"},
        {"app|cudaLaunchKernel||0;app|_Z23__device_stub__Z5scalePfPf||0;app|main||0", "", "main"},
        {"app|cudaLaunchKernel||0;app|_Z6kernelv||0;app|_Z3runv||0", "", "run"},
        {"app|cudaMalloc||0;app|cudaChecked|/s/a.cu|7;app|main|/s/a.cu|9", "", "a.cu:7"},
        {"app|cudaFree||0;app|release|/cuda/include/cccl/thrust/memory.h|5;"
         "app|_ZN6thrust23THRUST_300001_SM_900_NS4sortIPfEEvT_|/x/sort.inl|6;app|main|/s/thrust/"
         "a.cu|8",
         "", "a.cu:8 Thrust thrust::sort"},
        {"/l/libcublasLt.so.13|||0;/l/libcublas.so.13|cublasSgemm_v2||0;app|main|/s/a.cu|22", "",
         "a.cu:22 cuBLAS cublasSgemm_v2"},
        {"/l/libcudart.so.13|cudaFree||0;/gone/app|||0;/l/libc.so.6|||0", "", "app+0x1f3"},
        {"/l/libcudart.so.13|||0;/l/libc.so.6|exit||0;app|_start||0", "", NULL},
        {IN_TORCH, "|backward|" TORCH "_tensor.py|600;|step|/s/train.py|31",
         "train.py:31 PyTorch backward"},
        {IN_TORCH, "|step|/s/train.py|33;|run|/usr/lib/python3.12/threading.py|1",
         "train.py:33 PyTorch"},
        {IN_TORCH, "|f|" TORCH "a.py|1;|sample|/env/site-packages/server/run.py|70",
         "run.py:70 PyTorch f"},
        {IN_TORCH, "", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct model *model = model_new("story.zst");
        model_add_call(model, &(struct call_row){.thread = model_thread_index(model, 1),
                                                 .stream = MODEL_NONE,
                                                 .args.symbol = intern(model, "_Z6kernelv")});
        uint32_t native = add_chain(model, cases[i].native);
        uint32_t stack = model_stack_index(model, native, add_chain(model, cases[i].script));
        model_finish(model);
        struct symbols *symbols = symbols_new(model, NULL);
        const struct site *site = symbols_site(symbols, stack);
        g_autofree char *found =
            site ? g_strjoin(" ", site->label, site->library, site->entry, NULL) : NULL;
        g_assert_cmpstr(found, ==, cases[i].expected);
        symbols_free(symbols);
        model_free(model);
    }
}

/* A sample that lands in one must go to the line that called, and not pass for stripped code. */
static void test_the_linkers_stubs_are_not_the_users(void) {
    struct binary *binary = binary_open("/proc/self/exe");
    Elf *elf = binary_elf(binary);
    size_t names = 0, stub_count = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        bool has_stubs = g_str_has_prefix(elf_strptr(elf, names, header.sh_name), ".plt");
        if (!(header.sh_flags & SHF_EXECINSTR))
            continue;
        const char *symbol = binary_symbol(binary, header.sh_addr + header.sh_size - 1);
        g_assert_cmpint(g_strcmp0(symbol, PLT_SYMBOL) == 0, ==, has_stubs);
        stub_count += has_stubs;
    }
    g_assert_cmpuint(stub_count, >, 0);
    g_assert_cmpint(origin_of_native_code(PLT_SYMBOL, NULL).owner, ==, OWNER_SYSTEM);
    binary_close(binary);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/names/short", test_names_are_cut_down);
    g_test_add_func("/names/any-text", test_any_text_gets_a_name);
    g_test_add_func("/names/site", test_the_site_is_the_users_own);
    g_test_add_func("/names/stubs", test_the_linkers_stubs_are_not_the_users);
    return g_test_run();
}
