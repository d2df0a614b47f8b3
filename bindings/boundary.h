#pragma once

// What crosses to JavaScript: integer handles, and numbers in one shared buffer.
// js/src/runtime/native.ts describes the same protocol from the other side.

#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/error.h"
#include "ops/op.h"

namespace fourlane::bindings {

/// The address of something in the heap.
using Handle = std::uint32_t;

template <class T>
T* from_handle(Handle handle) {
  return reinterpret_cast<T*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

inline Handle to_handle(const void* pointer) { return reinterpret_cast<Handle>(pointer); }

inline std::span<const std::byte> bytes_at(Handle address, Handle length) {
  return {from_handle<const std::byte>(address), length};
}

/// Keeps the exception that is being handled for JavaScript to fetch.
void record_current_exception();

/// Runs `body`, which gives a number that is not negative, or nothing for 0. On an error it gives
/// -1.
template <class Body>
double guarded(const Body& body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return 0;
    } else {
      return static_cast<double>(body());
    }
  } catch (...) {
    record_current_exception();
    return -1;
  }
}

/// Reads the arguments that JavaScript has written to the shared buffer.
class ArgumentReader {
 public:
  ArgumentReader();

  /// Appends `count` operands. One that is left out is appended as no tensor.
  void read_operands(int count, std::vector<Tensor>& operands);
  std::span<const double> read_list();

 private:
  Dims read_dims(int rank);

  const double* next_;
};

std::vector<Tensor> read_tensors(int count);

/// Keeps tensors for JavaScript to take one by one, and gives their number.
std::size_t offer_results(std::vector<Tensor> tensors);
/// Keeps a text for JavaScript to take, and gives 0.
int offer_text(std::string text);

/// Describes `tensor` in the shared buffer.
void write_result(const Tensor& tensor);

/// The same, and gives JavaScript a reference to the storage.
inline void give_result(const Tensor& tensor) {
  write_result(tensor);
  Storage(tensor.storage()).release();
}

}  // namespace fourlane::bindings
