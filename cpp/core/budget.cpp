#include "core/budget.h"

#ifdef __EMSCRIPTEN__
#include <emscripten/emscripten.h>
#else
#include <chrono>
#endif

namespace fourlane {

double now_milliseconds() {
#ifdef __EMSCRIPTEN__
  return emscripten_get_now();  // The standard clock would make a BigInt at every reading.
#else
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
#endif
}

}  // namespace fourlane
