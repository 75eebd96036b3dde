/* The choices that patient timing has made, by hardware, Problem and workspace limit. */
#ifndef EL_PLAN_TUNING_H
#define EL_PLAN_TUNING_H

#include "plan/choose.h"

/* False if there is none, or it names a method or solver that this back end lacks. */
bool el_tuning_recall(const el_task *task, el_choice *choice);
einloom_status el_tuning_remember(const el_task *task, el_choice choice);

int64_t el_tuning_count(void);

/* Changes whenever the plan for `algo` might, so that it can be part of a cache key. */
int64_t el_tuning_epoch(int algo);

#endif
