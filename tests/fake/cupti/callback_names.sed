# Turns the preprocessed enums of callback ids into rows of the table of their names.
/_CBID_(INVALID|SIZE|FORCE_INT)\b/d
s/^ *CUPTI_(DRIVER|RUNTIME)_TRACE_CBID_(\w+) *= *([0-9]+).*/[CUPTI_CB_DOMAIN_\1_API][\3] = "\2",/p
