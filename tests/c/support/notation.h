/* Writes a formula's labels as the public interface takes them, in a randomly chosen form. */
#ifndef TESTS_NOTATION_H
#define TESTS_NOTATION_H

#include "formula.h"

/* The tensors of a formula are numbered: first its operands, then its result. */
typedef struct {
    /* The labels below this one are written as an ellipsis. They are adjacent and in order. */
    int first_named_label;
    /* Write an ellipsis also in tensors where it stands for no axis, now and then. */
    bool empty_ellipses;
    /* Leave the result out. It must be the one implied, if names rise with the labels. */
    bool implicit;
} notation_style;

/* Holds pointers into itself, so it must not move. */
typedef struct {
    /* Either the first is NULL, or the other two are. */
    const char *subscripts;
    const einloom_list *operand_labels;
    const einloom_list *result_labels;

    char text[2048];
    einloom_list lists[MAX_TERMS + 1];
    int64_t names[MAX_TERMS + 1][EINLOOM_MAX_RANK + 1];
} notation;

void write_notation(const formula *f, notation_style style, notation *written);

/* An expression can't have a label that only its result has. This adds those to an operand. */
void give_every_label_an_operand(formula *f);

#endif
