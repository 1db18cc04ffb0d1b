/* The page's markup, style and code, which embed.py puts together at build time. */
#ifndef GPUTRACE_OUTPUT_HTML_EMBEDDED_H
#define GPUTRACE_OUTPUT_HTML_EMBEDDED_H

extern const char html_before_data[];
extern const char html_after_data[];

#endif
