/* The table of tuned choices. Entries are kept as the JSON objects that files hold, so that those
 * for other hardware, or from a later release, are saved again just as they were loaded. No JSON
 * value in the table is ever seen outside the lock. */
#include "plan/tuning.h"

#include "base/error.h"
#include "base/locks.h"
#include "base/text.h"
#include "plan/tuning_entries.h"

#include <einloom/cache.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

enum {
    /* Enough for EL_MAX_LOOPS loops of five numbers each. */
    PROBLEM_CAPACITY = 128 + EL_MAX_LOOPS * 5 * 21
};

static json_t *table; /* by the key of each entry */
static _Atomic int64_t entry_count;
static _Atomic int64_t rewrites;  /* loads and clears */
static _Atomic int64_t additions; /* by timing */

typedef struct {
    const char *hardware, *problem, *workspace, *method, *solver;
    int variant;
} entry_fields;

#define ENTRY_FORMAT "{s:s, s:s, s:s, s:s, s:s, s:i}"

static bool unpack(json_t *entry, entry_fields *fields, json_error_t *error) {
    return json_unpack_ex(entry, error, 0, ENTRY_FORMAT, "hardware", &fields->hardware, "problem",
                          &fields->problem, "workspace", &fields->workspace, "method",
                          &fields->method, "solver", &fields->solver, "variant",
                          &fields->variant) == 0;
}

static json_t *key_of(const entry_fields *fields) {
    return json_sprintf("%s\n%s\n%s", fields->hardware, fields->problem, fields->workspace);
}

einloom_status el_tuning_out_of_memory(void) {
    return EL_FAIL_MEMORY(0, "out of memory while handling tuned choices");
}

typedef struct {
    char problem[PROBLEM_CAPACITY];
    char workspace[16];
    char hardware[512];
} task_text;

/* Limits are classed by powers of two. A recalled choice must still bid within the real one. */
static entry_fields describe(const el_task *task, task_text *storage) {
    const el_operation *operation = &task->problem->operation;
    el_text text = {storage->problem, sizeof storage->problem, 0};
    el_text_add(&text, "%s %s", el_problem_kind_name(operation->kind),
                el_dtype_name(operation->compute));
    for (int slot = 0; slot <= operation->input_count; slot++)
        el_text_add(&text, "%c%s%s", slot == 0 ? ':' : ',', el_dtype_name(operation->dtype[slot]),
                    operation->function[slot] == EINLOOM_OP_CONJUGATE ? "*" : "");
    if (operation->allows_tf32)
        el_text_add(&text, " tf32");
    if (el_is_tropical(operation->semiring))
        el_text_add(&text, " %s", el_semiring_name(operation->semiring));
    for (int i = 0; i < task->problem->loop_count; i++) {
        const el_loop *loop = &task->problem->loops[i];
        el_text_add(&text, " %" PRId64, loop->extent);
        for (int slot = 0; slot <= operation->input_count; slot++)
            el_text_add(&text, "%c%" PRId64, slot == 0 ? ':' : ',', loop->stride[slot]);
    }
    text = (el_text){storage->workspace, sizeof storage->workspace, 0};
    if (task->workspace_limit == INT64_MAX)
        el_text_add(&text, "any");
    else
        el_text_add(&text, "2^%d", 63 - __builtin_clzll((uint64_t)task->workspace_limit | 1));
    /* A choice holds only among the solvers that took part in it. */
    const el_backend *backend = task->backend;
    text = (el_text){storage->hardware, sizeof storage->hardware, 0};
    el_text_add(&text, "%s", backend->hardware);
    for (int i = backend->own_solver_count; i < backend->solver_count; i++)
        el_text_add(&text, "; with %s", backend->solvers[i]->name);
    return (entry_fields){.hardware = storage->hardware,
                          .problem = storage->problem,
                          .workspace = storage->workspace};
}

static bool interpret(const el_task *task, const entry_fields *fields, el_choice *choice) {
    bool contracts = task->problem->operation.kind == EL_PROBLEM_CONTRACT;
    *choice = (el_choice){EL_METHOD_COUNT, {NULL, fields->variant}};
    for (el_method method = 0; method < (contracts ? EL_METHOD_COUNT : 1); method++) {
        if (strcmp(fields->method, el_method_name(method)) == 0)
            choice->method = method;
    }
    for (int i = 0; i < task->backend->solver_count; i++) {
        const el_solver *solver = task->backend->solvers[i];
        if (strcmp(fields->solver, solver->name) == 0 && fields->variant < solver->variant_count &&
            solver->kind == task->problem->operation.kind)
            choice->bidder.solver = solver;
    }
    return choice->method != EL_METHOD_COUNT && choice->bidder.solver;
}

/* Only the steps of an einsum are tuned, and only those are described in full. */
static bool is_tunable(const el_operation *operation) {
    return operation->kind != EL_PROBLEM_ELEMENTWISE &&
           (operation->combine[EL_A] == EINLOOM_OP_ADD || el_is_tropical(operation->semiring));
}

bool el_tuning_recall(const el_task *task, el_choice *choice) {
    if (entry_count == 0 || !is_tunable(&task->problem->operation))
        return false;
    task_text storage;
    entry_fields fields = describe(task, &storage);
    json_t *key = key_of(&fields);
    el_lock(EL_LOCK_TUNING);
    json_t *entry = json_object_get(table, json_string_value(key));
    bool found = entry && unpack(entry, &fields, NULL) && interpret(task, &fields, choice);
    el_unlock(EL_LOCK_TUNING);
    json_decref(key);
    return found;
}

/* Takes over the reference to `entry`, also on failure. */
static bool put(json_t *entries, const entry_fields *fields, json_t *entry) {
    json_t *key = key_of(fields);
    bool stored = json_object_set_new(entries, json_string_value(key), entry) == 0;
    json_decref(key);
    return stored;
}

einloom_status el_tuning_remember(const el_task *task, el_choice choice) {
    task_text storage;
    entry_fields fields = describe(task, &storage);
    json_t *entry =
        json_pack(ENTRY_FORMAT, "hardware", fields.hardware, "problem", fields.problem, "workspace",
                  fields.workspace, "method", el_method_name(choice.method), "solver",
                  choice.bidder.solver->name, "variant", choice.bidder.variant);
    el_lock(EL_LOCK_TUNING);
    if (!table)
        table = json_object();
    bool stored = put(table, &fields, entry);
    entry_count = (int64_t)json_object_size(table);
    additions++;
    el_unlock(EL_LOCK_TUNING);
    return stored ? EINLOOM_OK : el_tuning_out_of_memory();
}

static einloom_status index_entries(json_t *entries, const char *source, json_t *indexed) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        entry_fields fields;
        json_error_t error;
        if (!unpack(entry, &fields, &error))
            return EL_FAIL(EINLOOM_ERROR_FORMAT, "%s: choice %zu is damaged: %s", source, i + 1,
                           error.text);
        if (fields.variant < 0 ||
            fields.variant != json_integer_value(json_object_get(entry, "variant")))
            return EL_FAIL(EINLOOM_ERROR_FORMAT, "%s: the variant of choice %zu is out of range",
                           source, i + 1);
        if (!put(indexed, &fields, json_deep_copy(entry)))
            return el_tuning_out_of_memory();
    }
    return EINLOOM_OK;
}

/* The lock is held. */
static void replace_table(json_t *replacement) {
    json_decref(table);
    table = replacement;
    entry_count = (int64_t)json_object_size(table);
    rewrites++;
}

einloom_status el_tuning_import(json_t *entries, const char *source) {
    json_t *merged = json_object();
    einloom_status status =
        merged ? index_entries(entries, source, merged) : el_tuning_out_of_memory();
    el_lock(EL_LOCK_TUNING);
    if (status == EINLOOM_OK && table && json_object_update_missing(merged, table) != 0)
        status = el_tuning_out_of_memory();
    if (status == EINLOOM_OK)
        replace_table(merged);
    else
        json_decref(merged);
    el_unlock(EL_LOCK_TUNING);
    return status;
}

json_t *el_tuning_export(void) {
    json_t *entries = json_array();
    el_lock(EL_LOCK_TUNING);
    for (void *at = json_object_iter(table); at && entries; at = json_object_iter_next(table, at)) {
        if (json_array_append_new(entries, json_deep_copy(json_object_iter_value(at))) != 0) {
            json_decref(entries);
            entries = NULL;
        }
    }
    el_unlock(EL_LOCK_TUNING);
    return entries;
}

void einloom_tuning_clear(void) {
    el_lock(EL_LOCK_TUNING);
    replace_table(NULL);
    el_unlock(EL_LOCK_TUNING);
}

int64_t el_tuning_count(void) {
    return entry_count;
}

/* A patient plan already holds the choices that timing would add. */
int64_t el_tuning_epoch(int algo) {
    return rewrites + (algo == EINLOOM_ALGO_DEFAULT_PATIENT ? 0 : additions);
}
