/* Watching long work, and cancelling it. */
#ifndef EINLOOM_PROGRESS_H
#define EINLOOM_PROGRESS_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum einloom_activity {
    EINLOOM_ACTIVITY_SEARCH = 0,
    EINLOOM_ACTIVITY_RUN = 1
} einloom_activity;

/* `report` is called on the caller's thread: every few milliseconds of a search, and between the
 * steps of a run. `done` is an estimate from 0 to 1. If it returns false, the call ends with
 * EINLOOM_ERROR_CANCELLED. Short work makes no report. */
typedef struct einloom_progress {
    bool (*report)(void *context, einloom_activity activity, double done);
    void *context;
} einloom_progress;

#ifdef __cplusplus
}
#endif

#endif
