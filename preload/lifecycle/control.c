#include "lifecycle/control.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/config.h"
#include "base/proc.h"
#include "base/say.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

static const char *const command_names[] = {
    [CONTROL_START] = "start", [CONTROL_STOP] = "stop", [CONTROL_SNAPSHOT] = "snapshot"};

enum control_command control_read(void) {
    static struct timespec read_time;
    static char read_text[64];
    struct stat status;
    char text[sizeof read_text];
    /* An empty file is being written. */
    if (!config.control_path || stat(config.control_path, &status) != 0 ||
        !proc_read_text(config.control_path, text, sizeof text) ||
        (memcmp(&status.st_mtim, &read_time, sizeof read_time) == 0 && !strcmp(text, read_text)))
        return CONTROL_NONE;
    read_time = status.st_mtim;
    memcpy(read_text, text, sizeof text);

    char *word = text + strspn(text, BYTE_ORDER_MARK BLANKS);
    word[strcspn(word, BLANKS)] = '\0';
    for (enum control_command command = CONTROL_START; command <= CONTROL_SNAPSHOT; command++)
        if (strcasecmp(word, command_names[command]) == 0)
            return command;
    if (*word)
        say("ignoring what %s says: expected start, stop or snapshot", config.control_path);
    return CONTROL_NONE;
}
