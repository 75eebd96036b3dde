/* The choices that patient timing has made, by hardware, Problem and workspace limit. */
#ifndef EL_PLAN_TUNING_H
#define EL_PLAN_TUNING_H

#include "plan/choose.h"

#include <jansson.h>

/* False if there is none, or it names a method or solver that this back end lacks. */
bool el_tuning_recall(const el_task *task, el_choice *choice);
einloom_status el_tuning_remember(const el_task *task, el_choice choice);

int64_t el_tuning_count(void);

/* Changes whenever the plan for `algo` might, so that it can be part of a cache key. */
int64_t el_tuning_epoch(int algo);

/* Arrays of entries, as a tuning file holds them. Importing takes all or none; `source` names
 * them in messages. The exported array is the caller's, or NULL if memory ran out. */
einloom_status el_tuning_import(json_t *entries, const char *source);
json_t *el_tuning_export(void);

/* For a failure inside jansson, which doesn't say how much it wanted. */
einloom_status el_tuning_out_of_memory(void);

#endif
