#include "boundary.h"

#include <emscripten/bind.h>

#include <string>
#include <utility>

namespace fourlane::bindings {
namespace {

enum class Tag : std::uint8_t { absent, tensor, number, integers };

std::vector<double> shared_buffer;
ErrorCode error_code = ErrorCode::invalid_argument;
std::string error_message;
std::vector<Tensor> offered_results;
std::string offered_text;

/// Embind copies a string through memory that it takes from `malloc` without a check. This makes
/// sure that the next allocations, of so many bytes in all, succeed.
void require_room(std::size_t bytes) {
  constexpr std::size_t kOverhead = 64;
  ::operator delete(::operator new(bytes + kOverhead));
}

/// A string that comes in is copied twice, and a unit of UTF-16 may take three bytes.
double expect_text(double length) {
  return guarded([&] {
    require_room(static_cast<std::size_t>(std::min<double>(2 * 3 * length, PTRDIFF_MAX)));
    return 0;
  });
}

double reserve_buffer(Handle count) {
  return guarded([&] {
    shared_buffer.resize(count);
    return to_handle(shared_buffer.data());
  });
}

}  // namespace

void record_current_exception() {
  error_code = ErrorCode::out_of_memory;
  error_message.clear();
  try {
    try {
      throw;
    } catch (const Error& error) {
      std::string message = error.what();
      require_room(message.size());
      error_code = error.code();
      error_message = std::move(message);
    }
  } catch (...) {
    // Whatever the standard library throws here comes of an allocation that failed.
    return;
  }
}

ArgumentReader::ArgumentReader() : next_(shared_buffer.data()) {}

Dims ArgumentReader::read_dims(int rank) {
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(static_cast<Index>(*next_++));
  return dims;
}

std::span<const double> ArgumentReader::read_list() {
  const std::span list(next_ + 1, static_cast<std::size_t>(*next_));
  next_ += 1 + list.size();
  return list;
}

void ArgumentReader::read_operands(int count, std::vector<Tensor>& operands) {
  for (int i = 0; i < count; ++i) {
    switch (static_cast<Tag>(*next_++)) {
      case Tag::absent: operands.emplace_back(); break;
      case Tag::tensor: {
        auto* block = from_handle<Storage::Block>(static_cast<Handle>(*next_++));
        const auto id = static_cast<std::uint64_t>(*next_++);
        const auto dtype = static_cast<DType>(*next_++);
        const auto offset = static_cast<Index>(*next_++);
        const auto rank = static_cast<int>(*next_++);
        const Dims shape = read_dims(rank);
        operands.emplace_back(Storage::share(block), dtype, shape, read_dims(rank), offset)
            .set_id(id);
        break;
      }
      case Tag::number: {
        const auto partner = static_cast<DType>(*next_++);
        operands.push_back(weak_scalar(*next_++, partner));
        break;
      }
      case Tag::integers: {
        const std::span list = read_list();
        operands.push_back(Tensor::from(list, {std::ssize(list)}).as(DType::int64));
        break;
      }
    }
  }
}

std::vector<Tensor> read_tensors(int count) {
  std::vector<Tensor> tensors;
  ArgumentReader().read_operands(count, tensors);
  return tensors;
}

std::size_t offer_results(std::vector<Tensor> tensors) {
  offered_results = std::move(tensors);
  return offered_results.size();
}

int offer_text(std::string text) {
  require_room(text.size());
  offered_text = std::move(text);
  return 0;
}

void write_result(const Tensor& tensor) {
  double* next = shared_buffer.data();
  *next++ = to_handle(tensor.storage().block());
  *next++ = static_cast<double>(tensor.storage().size());
  *next++ = static_cast<double>(tensor.id());
  *next++ = static_cast<double>(tensor.dtype());
  *next++ = static_cast<double>(tensor.offset());
  *next++ = tensor.rank();
  for (const Index size : tensor.shape()) *next++ = static_cast<double>(size);
  for (const Index stride : tensor.strides()) *next++ = static_cast<double>(stride);
}

EMSCRIPTEN_BINDINGS(boundary) {
  emscripten::function("reserveBuffer", reserve_buffer);
  emscripten::function(
      "takeResult", +[](int index) { give_result(std::exchange(offered_results[index], {})); });
  emscripten::function(
      "takeId", +[](int index) {
        return static_cast<double>(std::exchange(offered_results[index], {}).id());
      });
  emscripten::function("expectText", expect_text);
  emscripten::function("takeText", +[] { return std::exchange(offered_text, {}); });
  emscripten::function("errorCode", +[] { return static_cast<int>(error_code); });
  emscripten::function("errorMessage", +[] { return std::exchange(error_message, {}); });
}

}  // namespace fourlane::bindings
