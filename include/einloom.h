/* einloom: tensor contraction. This header gathers the whole public interface. */
#ifndef EINLOOM_H
#define EINLOOM_H

#include <einloom/cache.h>
#include <einloom/einsum.h>
#include <einloom/plan.h>
#include <einloom/primitives.h>
#include <einloom/runtime.h>
#include <einloom/status.h>
#include <einloom/tensor.h>

#endif
