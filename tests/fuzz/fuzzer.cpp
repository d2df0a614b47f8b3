// What libFuzzer calls. FOURLANE_FUZZ_FORMAT picks the target.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "mutate_onnx.h"
#include "targets.h"

namespace {

std::string_view format() {
  static const char* const name = std::getenv("FOURLANE_FUZZ_FORMAT");
  return name != nullptr ? name : "onnx";
}

}  // namespace

// NOLINTBEGIN: the names and signatures are the sanitizers'.

// The sanitizer's own would end the process where the engine expects an exception.
void* operator new(std::size_t size) {
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

extern "C" {

const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32:alloc_dealloc_mismatch=0:"
         "quarantine_size_mb=32:malloc_context_size=2";
}
const char* __ubsan_default_options() { return "print_stacktrace=1"; }

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fourlane::fuzz::try_file(format(), std::as_bytes(std::span(data, size)));
  return 0;
}

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t limit);

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t limit,
                                    unsigned seed) {
  if (format() != "onnx" || seed % 8 == 0) return LLVMFuzzerMutate(data, size, limit);
  const std::string file = fourlane::fuzz::mutate_onnx({reinterpret_cast<char*>(data), size}, seed);
  if (file.size() > limit) return size;
  std::ranges::copy(file, data);
  return file.size();
}
}

// NOLINTEND
