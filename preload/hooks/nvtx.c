/* Makes libtrace.so the tool that each library's copy of NVTX calls into. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"
#include "base/loader.h"
#include "base/utf8.h"
#include "call/ranges.h"

enum {
    MAX_WIDE_NAME_BYTES = 1024
};

/*
 * NVTX finds its tool in this variable. Answering for it, unlike setting it, leaves the program's
 * environment as it was. secure_getenv() is the C library's getenv() by another name.
 */
ARCH_UNSANITIZED ARCH_EXPORT char *getenv(const char *name) {
    char *value = secure_getenv(name);
    if (!value && name[0] == 'N' && strcmp(name, "NVTX_INJECTION64_PATH") == 0)
        return (char *)loader_own_path();
    return value;
}

static const char *narrow(const wchar_t *wide, char *text) {
    char *at = text;
    while (wide && *wide && at + UTF8_MAX_BYTES < text + MAX_WIDE_NAME_BYTES)
        at += utf8_encode((uint32_t)*wide++, at);
    *at = '\0';
    return text;
}

static const char *message_of(const nvtxEventAttributes_t *event, char *text) {
    if (!event || event->messageType == NVTX_MESSAGE_UNKNOWN)
        return "";
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        return narrow(event->message.unicode, text);
    return event->message.ascii ?: "";
}

/* Defines a function for each way in which NVTX can give a name. */
#define NAMED_CALL(type, name, statement)                                                          \
    static type name##_text(const char *domain, const char *text) {                                \
        statement;                                                                                 \
    }                                                                                              \
    static type name##_ascii(const char *text) {                                                   \
        return name##_text(NULL, text ?: "");                                                      \
    }                                                                                              \
    static type name##_wide(const wchar_t *wide) {                                                 \
        char text[MAX_WIDE_NAME_BYTES];                                                            \
        return name##_text(NULL, narrow(wide, text));                                              \
    }                                                                                              \
    static type name##_in_domain(const char *domain, const nvtxEventAttributes_t *event) {         \
        char text[MAX_WIDE_NAME_BYTES];                                                            \
        return name##_text(domain, message_of(event, text));                                       \
    }                                                                                              \
    static type name##_event(const nvtxEventAttributes_t *event) {                                 \
        return name##_in_domain(NULL, event);                                                      \
    }

/* Push and pop return what they do with no tool. */
NAMED_CALL(int, push, range_push(domain, text); return NVTX_NO_PUSH_POP_TRACKING)
NAMED_CALL(int, mark, range_mark(domain, text); return 0)
NAMED_CALL(nvtxRangeId_t, start, return range_start(domain, text))

static int pop_in_domain(const char *domain) {
    range_pop(domain);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop(void) {
    return pop_in_domain(NULL);
}

static void end_in_domain(const char *domain, nvtxRangeId_t id) {
    (void)domain;
    range_end(id);
}

static void name_thread(uint32_t thread, const char *name) {
    range_name_thread(thread, name ?: "");
}

/* The handle of a domain or a registered string is its text. */
static void *create_domain(const char *name) {
    return range_keep_text(name ?: "");
}

static void *create_domain_wide(const wchar_t *wide) {
    char text[MAX_WIDE_NAME_BYTES];
    return range_keep_text(narrow(wide, text));
}

static void *register_string(const char *domain, const char *text) {
    (void)domain;
    return create_domain(text);
}

static void *register_string_wide(const char *domain, const wchar_t *wide) {
    (void)domain;
    return create_domain_wide(wide);
}

#define CORE(id) NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id
#define DOMAINS(id) NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_Domain##id

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    void *function;
} handlers[] = {
    {CORE(MarkEx), mark_event},
    {CORE(MarkA), mark_ascii},
    {CORE(MarkW), mark_wide},
    {CORE(RangeStartEx), start_event},
    {CORE(RangeStartA), start_ascii},
    {CORE(RangeStartW), start_wide},
    {CORE(RangeEnd), range_end},
    {CORE(RangePushEx), push_event},
    {CORE(RangePushA), push_ascii},
    {CORE(RangePushW), push_wide},
    {CORE(RangePop), pop},
    {CORE(NameOsThreadA), name_thread},
    {DOMAINS(MarkEx), mark_in_domain},
    {DOMAINS(RangeStartEx), start_in_domain},
    {DOMAINS(RangeEnd), end_in_domain},
    {DOMAINS(RangePushEx), push_in_domain},
    {DOMAINS(RangePop), pop_in_domain},
    {DOMAINS(RegisterStringA), register_string},
    {DOMAINS(RegisterStringW), register_string_wide},
    {DOMAINS(CreateA), create_domain},
    {DOMAINS(CreateW), create_domain_wide},
};

ARCH_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
    ranges_open();
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < sizeof handlers / sizeof *handlers; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
            handlers[i].id < size && table[handlers[i].id])
            *table[handlers[i].id] = (NvtxFunctionPointer)handlers[i].function;
    }
    return callbacks != NULL;
}
