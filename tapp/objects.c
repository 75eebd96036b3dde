/* Objects and their attributes. Handles, executors and statuses hold nothing more. */
#include "objects.h"

#include <stdlib.h>

typedef struct tapp_attribute {
    TAPP_key key;
    void *value;
    struct tapp_attribute *next;
} attribute;

static const char *kind_name(tapp_kind kind) {
    static const char *const names[] = {"handle", "executor", "tensor info", "tensor product"};
    return names[kind - KIND_HANDLE];
}

static tapp_object *any_object(intptr_t value) {
    if (!tapp_is_address(value))
        return NULL;
    tapp_object *object = (tapp_object *)value; /* NOLINT(performance-no-int-to-ptr) */
    return object->kind >= KIND_HANDLE && object->kind <= KIND_PRODUCT ? object : NULL;
}

void *tapp_object_create(tapp_kind kind, size_t size) {
    tapp_object *object = calloc(1, size);
    if (!object || pthread_mutex_init(&object->lock, NULL) != 0) {
        free(object);
        tapp_note_failure(ERROR_OUT_OF_MEMORY, "for a new %s", kind_name(kind));
        return NULL;
    }
    object->kind = kind;
    return object;
}

void tapp_object_destroy(tapp_object *object) {
    while (object->attributes) {
        attribute *first = object->attributes;
        object->attributes = first->next;
        free(first);
    }
    pthread_mutex_destroy(&object->lock);
    free(object);
}

void *tapp_object_find(intptr_t value, tapp_kind kind, const char *name) {
    tapp_object *object = any_object(value);
    if (object && object->kind == kind)
        return object;
    tapp_note_failure(ERROR_ARGUMENT, "%s is no %s", name, kind_name(kind));
    return NULL;
}

static TAPP_error create_plain(tapp_kind kind, intptr_t *value) {
    if (!value)
        return FAIL(ERROR_ARGUMENT, "the pointer to receive the %s is NULL", kind_name(kind));
    *value = (intptr_t)tapp_object_create(kind, sizeof(tapp_object));
    return *value ? SUCCESS : ERROR_OUT_OF_MEMORY;
}

static TAPP_error destroy_plain(tapp_kind kind, intptr_t value) {
    if (!value)
        return SUCCESS;
    tapp_object *object = tapp_object_find(value, kind, "the object to destroy");
    if (!object)
        return ERROR_ARGUMENT;
    tapp_object_destroy(object);
    return SUCCESS;
}

TAPP_error TAPP_create_handle(TAPP_handle *handle) {
    return create_plain(KIND_HANDLE, handle);
}

TAPP_error TAPP_destroy_handle(TAPP_handle handle) {
    return destroy_plain(KIND_HANDLE, handle);
}

TAPP_error TAPP_create_executor(TAPP_executor *executor) {
    return create_plain(KIND_EXECUTOR, executor);
}

TAPP_error TAPP_destroy_executor(TAPP_executor executor) {
    return destroy_plain(KIND_EXECUTOR, executor);
}

/* Programs ask for statuses and never destroy them, so one that took memory would leak. */
TAPP_error TAPP_destroy_status(TAPP_status status) {
    return status ? FAIL(ERROR_ARGUMENT, "the object to destroy is no status") : SUCCESS;
}

/* The link that leads to the key's entry, or the list's last, which is NULL. */
static attribute **link_to(tapp_object *object, TAPP_key key) {
    attribute **link = &object->attributes;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

TAPP_error TAPP_attr_set(TAPP_attr owner, TAPP_key key, void *value) {
    tapp_object *object = any_object(owner);
    if (!object)
        return FAIL(ERROR_ARGUMENT, "the owner of attribute %d is no object", key);
    pthread_mutex_lock(&object->lock);
    attribute **link = link_to(object, key);
    if (!*link && value)
        *link = calloc(1, sizeof **link);
    attribute *entry = *link;
    if (entry)
        *entry = (attribute){key, value, entry->next};
    pthread_mutex_unlock(&object->lock);
    return entry || !value ? SUCCESS : FAIL(ERROR_OUT_OF_MEMORY, "for attribute %d", key);
}

TAPP_error TAPP_attr_get(TAPP_attr owner, TAPP_key key, void **value) {
    tapp_object *object = any_object(owner);
    if (!object)
        return FAIL(ERROR_ARGUMENT, "the owner of attribute %d is no object", key);
    if (!value)
        return FAIL(ERROR_ARGUMENT, "the pointer to receive attribute %d is NULL", key);
    pthread_mutex_lock(&object->lock);
    const attribute *entry = *link_to(object, key);
    *value = entry ? entry->value : NULL;
    pthread_mutex_unlock(&object->lock);
    return SUCCESS;
}

TAPP_error TAPP_attr_clear(TAPP_attr owner, TAPP_key key) {
    return TAPP_attr_set(owner, key, NULL);
}
