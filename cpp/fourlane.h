#pragma once

// Everything that a C++ program needs: tensors, ops and ONNX models.

#include "core/thread_pool.h"
#include "formats/onnx/loader.h"
#include "graph/model.h"
#include "ops/arithmetic.h"
#include "ops/attention.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tensor/tensor.h"
