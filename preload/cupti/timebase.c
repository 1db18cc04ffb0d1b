#include "cupti/timebase.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cupti/library.h"
#include "sink/lane.h"

enum {
    READINGS = 8,
    STEP_NS = 2000, /* a smaller change is the noise of reading */
};

/* Times before step_at_ns, on CUPTI's clock, keep the offset that held before the last step. */
static atomic_uint_fast64_t offset_ns, earlier_offset_ns, step_at_ns;
static uint64_t compared_at_ns;

void timebase_compare(void) {
    struct record_clock best = {0};
    uint64_t narrowest_ns = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t cupti_ns = 0;
        uint64_t before_ns = clock_now_ns();
        CUptiResult result = cupti.GetTimestamp(&cupti_ns);
        uint64_t width_ns = clock_now_ns() - before_ns;
        if (result == CUPTI_SUCCESS && width_ns < narrowest_ns) {
            narrowest_ns = width_ns;
            best = (struct record_clock){before_ns + width_ns / 2, cupti_ns,
                                         clock_read_ns(CLOCK_REALTIME)};
        }
    }
    if (!best.cupti_ns)
        return;
    uint64_t measured_ns = best.cupti_ns - best.time_ns;
    if ((uint64_t)llabs((int64_t)(measured_ns - offset_ns)) > STEP_NS + narrowest_ns) {
        earlier_offset_ns = compared_at_ns ? offset_ns : measured_ns;
        step_at_ns = compared_at_ns < best.cupti_ns ? compared_at_ns : 0;
        offset_ns = measured_ns;
    }
    compared_at_ns = best.cupti_ns;
    lane_append(RECORD_CLOCK, &best, sizeof best);
}

uint64_t timebase_convert(uint64_t cupti_ns) {
    int64_t time_ns = (int64_t)(cupti_ns - (cupti_ns < step_at_ns ? earlier_offset_ns : offset_ns));
    return time_ns > 0 ? (uint64_t)time_ns : 0;
}
