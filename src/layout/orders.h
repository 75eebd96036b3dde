/* Axis orders: their names, and each device's defaults. */
#ifndef EL_LAYOUT_ORDERS_H
#define EL_LAYOUT_ORDERS_H

#include <einloom/layout.h>

/* Fails unless `given` is a permutation. In `clean` the unused axes are zero, so that equal orders
 * have equal bytes. */
einloom_status el_axis_order_read(const einloom_layout *given, einloom_layout *clean);

/* For clean orders. */
bool el_axis_orders_equal(const einloom_layout *a, const einloom_layout *b);

einloom_layout el_logical_order(int rank);

einloom_status el_operation_check(einloom_operation operation);

/* Auto if the operation has no preference, or the rank has no channel and spatial axes. */
einloom_layout el_default_order(einloom_runtime_kind device, einloom_operation operation, int rank);

#endif
