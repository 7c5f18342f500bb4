/* The amax of an FP32 matrix, on the host, with every callback of the interface. */
#include <fp4check/plugin.h>
#include <stdlib.h>

static const char kContext[] = "ours";

static fp4check_status create(const fp4check_call* call, void** state) {
  *state = calloc(1, sizeof(int));
  return *state != NULL && call->context == kContext ? FP4CHECK_OK
                                                     : fp4check_say(call, FP4CHECK_ERROR, "no state");
}

static fp4check_status supports(const fp4check_call* call) {
  return strcmp(fp4check_find_option(call, "dtype"), "f32") == 0 ? FP4CHECK_OK : FP4CHECK_UNSUPPORTED;
}

static void claims_for(const fp4check_call* call) { fp4check_say(call, FP4CHECK_OK, "deterministic=yes"); }

static size_t one_float(const fp4check_call* call) { return call->ranks * sizeof(float); }

static fp4check_status prepare(const fp4check_call* call) {
  *(float*)call->prepared = 0;
  return FP4CHECK_OK;
}

static fp4check_status launch(const fp4check_call* call) {
  const fp4check_tensor* x = fp4check_find_tensor(call, "x");
  float* largest = call->workspace;
  *largest = *(const float*)call->prepared;
  for (int64_t i = 0; i < x->rows * x->cols; ++i) {
    const float value = ((const float*)x->data)[i / x->cols * x->row_stride + i % x->cols];
    if (value > *largest) *largest = value;
    if (-value > *largest) *largest = -value;
  }
  ++*(int*)call->state;
  return call->share(call, largest, fp4check_find_data(call, "global"), sizeof *largest);
}

const fp4check_plugin* fp4check_get_plugin(void) {
  static const fp4check_kernel kernel = {.size = sizeof kernel,
                                         .name = "stored",
                                         .op = "amax",
                                         .claims = "dtype=f32 strides=compact,padded alignment=4 tile=8x32",
                                         .launch = launch,
                                         .backend = FP4CHECK_HOST,
                                         .tactics = "first,second",
                                         .context = kContext,
                                         .create = create,
                                         .destroy = free,
                                         .supports = supports,
                                         .claims_for = claims_for,
                                         .workspace_bytes = one_float,
                                         .prepared_bytes = one_float,
                                         .prepare = prepare};
  static const fp4check_plugin plugin = {sizeof plugin, FP4CHECK_ABI_VERSION, &kernel, 1};
  return &plugin;
}
