/* Descriptions, attributes, and objects passed for another kind. */
#include "operands.h"

static void require_modes(TAPP_tensor_info info, int rank, const int64_t *extents,
                          const int64_t *strides) {
    int64_t found[MOST_MODES] = {0};
    found[rank] = -7;
    require(TAPP_get_nmodes(info) == rank);
    TAPP_get_extents(info, found);
    assert_memory_equal(found, extents, (size_t)rank * sizeof *found);
    TAPP_get_strides(info, found);
    assert_memory_equal(found, strides, (size_t)rank * sizeof *found);
    require(found[rank] == -7);
}

static void a_description_can_be_read_and_changed(void **state) {
    TAPP_tensor_info info;
    require_success(
        TAPP_create_tensor_info(&info, TAPP_C32, 2, (int64_t[]){2, 3}, (int64_t[]){-1, 2}));
    require_modes(info, 2, (int64_t[]){2, 3}, (int64_t[]){-1, 2});
    require_success(TAPP_set_nmodes(info, 1));
    require_success(TAPP_set_nmodes(info, 3));
    require_modes(info, 3, (int64_t[]){2, 1, 1}, (int64_t[]){-1, 0, 0});

    const int64_t extents[] = {4, 5, 6}, strides[] = {30, 6, 1};
    require_success(TAPP_set_extents(info, extents));
    require_success(TAPP_set_strides(info, strides));
    require_tapp_error(TAPP_set_extents(info, (int64_t[]){1, 1, -2}), 14, "-2, in mode 2");
    require_tapp_error(TAPP_set_nmodes(info, -1), 13, "rank");
    require_tapp_error(TAPP_set_strides(info, NULL), BAD_ARGUMENT, "strides");
    require_modes(info, 3, extents, strides);
    require_success(TAPP_destroy_tensor_info(info));
}

static void a_faulty_description_is_0(void **state) {
    TAPP_tensor_info info = -1;
    const int64_t two[] = {2};
    require_tapp_error(TAPP_create_tensor_info(&info, 6, 1, two, two), BAD_ARGUMENT, "datatype");
    require_tapp_error(TAPP_create_tensor_info(&info, -1, 1, two, two), BAD_ARGUMENT, "datatype");
    require_tapp_error(TAPP_create_tensor_info(&info, TAPP_F32, -1, two, two), 13, "-1");
    require_tapp_error(TAPP_create_tensor_info(&info, TAPP_F32, 1, (int64_t[]){-1}, two), 14, "-1");
    require_tapp_error(TAPP_create_tensor_info(&info, TAPP_F32, 1, NULL, two), BAD_ARGUMENT,
                       "extents");
    require_tapp_error(TAPP_create_tensor_info(&info, TAPP_F32, 1, two, NULL), BAD_ARGUMENT,
                       "strides");
    require_tapp_error(TAPP_create_tensor_info(NULL, TAPP_F32, 1, two, two), BAD_ARGUMENT, "NULL");
    require(info == 0 && TAPP_get_nmodes(info) == -1);
    require_success(TAPP_destroy_tensor_info(info));
}

/* One of each kind, in the order of `destroyers`. The product is of scalars, with NULL arrays. */
static void create_objects(intptr_t *objects) {
    require_success(TAPP_create_handle(&objects[0]));
    require_success(TAPP_create_executor(&objects[1]));
    require_success(TAPP_create_tensor_info(&objects[2], TAPP_F64, 0, NULL, NULL));
    TAPP_tensor_info x = objects[2];
    require_success(TAPP_create_tensor_product(&objects[3], objects[0], 0, x, NULL, 0, x, NULL, 0,
                                               x, NULL, 0, x, NULL, TAPP_DEFAULT_PREC));
}

static TAPP_error (*const destroyers[])(intptr_t) = {TAPP_destroy_handle, TAPP_destroy_executor,
                                                     TAPP_destroy_tensor_info,
                                                     TAPP_destroy_tensor_product};

static void each_kind_has_its_destroyer(void **state) {
    intptr_t objects[COUNT_OF(destroyers)];
    create_objects(objects);
    for (int i = 0; i < COUNT_OF(objects); i++) {
        for (int other = 0; other < COUNT_OF(objects); other++)
            if (other != i)
                require_tapp_error(destroyers[other](objects[i]), BAD_ARGUMENT, " is no ");
        require_tapp_error(TAPP_destroy_status(objects[i]), BAD_ARGUMENT, "no status");
        require_success(destroyers[i](objects[i]));
        require_success(destroyers[i](0));
    }
    require_tapp_error(TAPP_create_handle(NULL), BAD_ARGUMENT, "handle");
    require_tapp_error(TAPP_create_executor(NULL), BAD_ARGUMENT, "executor");
}

static void *attribute(TAPP_attr owner, TAPP_key key) {
    void *value = &value;
    require_success(TAPP_attr_get(owner, key, &value));
    return value;
}

static void objects_keep_attributes(void **state) {
    intptr_t objects[COUNT_OF(destroyers)];
    create_objects(objects);
    static char first, second;
    for (int i = 0; i < COUNT_OF(objects); i++) {
        TAPP_attr owner = objects[i];
        require(attribute(owner, 0) == NULL);
        require_success(TAPP_attr_clear(owner, 0));
        require_success(TAPP_attr_set(owner, 0, &second));
        require_success(TAPP_attr_set(owner, -5, &second));
        require_success(TAPP_attr_set(owner, 0, &first));
        require(attribute(owner, 0) == &first && attribute(owner, -5) == &second);
        require_success(TAPP_attr_clear(owner, 0));
        require(attribute(owner, 0) == NULL && attribute(owner, -5) == &second);
        require_tapp_error(TAPP_attr_get(owner, 0, NULL), BAD_ARGUMENT, "NULL");
        require_success(destroyers[i](owner));
    }
    void *value;
    require_tapp_error(TAPP_attr_set(0, 3, &first), BAD_ARGUMENT, "attribute 3");
    require_tapp_error(TAPP_attr_get(0, 4, &value), BAD_ARGUMENT, "attribute 4");
    require_tapp_error(TAPP_attr_clear(0, 5), BAD_ARGUMENT, "attribute 5");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_description_can_be_read_and_changed),
                                       cmocka_unit_test(a_faulty_description_is_0),
                                       cmocka_unit_test(each_kind_has_its_destroyer),
                                       cmocka_unit_test(objects_keep_attributes)};
    return RUN_TESTS(tests, argc, argv);
}
