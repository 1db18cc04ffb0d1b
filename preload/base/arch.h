/* All that is particular to the processor and the compiler. */
#ifndef GPUTRACE_BASE_ARCH_H
#define GPUTRACE_BASE_ARCH_H

#include <stdint.h>

#define ARCH_EXPORT __attribute__((visibility("default")))
#define ARCH_UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* A preloaded library has static thread-local storage, which needs no call to reach. */
#define ARCH_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The stack pointer of the function that called this one. */
#define ARCH_CALLER_SP() ((const char *)__builtin_dwarf_cfa())

#if defined(__x86_64__)

#define ARCH_FIRST_GLIBC_VERSION "GLIBC_2.2.5"

/* Where a return address is kept, given the stack pointer of the frame that it returns to. */
#define ARCH_RETURN_SLOT(caller_sp) ((const uintptr_t *)(caller_sp)-1)

/* Passes on any call that has up to twelve integer or pointer arguments, whatever their types. */
#define ARCH_ANY_PARAMETERS                                                                        \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define ARCH_ANY_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l

/*
 * Defines the exported `name(a, b)`. It calls `decide(a, b, return address)`, which returns two
 * pointers: a function to jump to with the stack untouched, so that it sees the original caller, or
 * NULL and the result.
 */
#define ARCH_DEFINE_FORWARDER(name, decide)                                                        \
    __asm__(".pushsection .text\n"                                                                 \
            ".globl " #name "\n"                                                                   \
            ".type " #name ", @function\n" #name ":\n"                                             \
            ".cfi_startproc\n"                                                                     \
            "endbr64\n"                                                                            \
            "mov (%rsp), %rdx\n"                                                                   \
            "sub $24, %rsp\n"                                                                      \
            ".cfi_adjust_cfa_offset 24\n"                                                          \
            "mov %rdi, (%rsp)\n"                                                                   \
            "mov %rsi, 8(%rsp)\n"                                                                  \
            "call " #decide "\n"                                                                   \
            "mov (%rsp), %rdi\n"                                                                   \
            "mov 8(%rsp), %rsi\n"                                                                  \
            "add $24, %rsp\n"                                                                      \
            ".cfi_adjust_cfa_offset -24\n"                                                         \
            "test %rax, %rax\n"                                                                    \
            "jz 1f\n"                                                                              \
            "jmp *%rax\n"                                                                          \
            "1: mov %rdx, %rax\n"                                                                  \
            "ret\n"                                                                                \
            ".cfi_endproc\n"                                                                       \
            ".size " #name ", .-" #name "\n"                                                       \
            ".popsection\n")

#else
#error "libtrace.so supports only x86-64 so far"
#endif

#endif
