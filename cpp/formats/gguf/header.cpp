#include "formats/gguf/header.h"

#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "formats/json.h"
#include "formats/mistaken_file.h"
#include "ops/stored_weights.h"

namespace fourlane::gguf {
namespace {

constexpr std::uint64_t kMaxEntries = 1 << 16;
constexpr std::uint64_t kMaxElements = 1 << 24;
constexpr std::uint64_t kMaxFileBytes = std::uint64_t{1} << 48;

enum ValueType : std::uint8_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kF32,
  kBool,
  kString,
  kArray,
  kU64,
  kI64,
  kF64
};

struct TensorType {
  std::uint32_t id;
  const char* name;
  /// Strided if it is not supported.
  Layout layout = Layout::strided;
};

constexpr TensorType kTensorTypes[] = {{0, "F32", Layout::dense_panels},
                                       {1, "F16", Layout::float16_panels},
                                       {2, "Q4_0", Layout::q4_0},
                                       {3, "Q4_1", Layout::q4_1},
                                       {6, "Q5_0", Layout::q5_0},
                                       {7, "Q5_1", Layout::q5_1},
                                       {8, "Q8_0", Layout::q8_0},
                                       {9, "Q8_1"},
                                       {10, "Q2_K", Layout::q2_k},
                                       {11, "Q3_K", Layout::q3_k},
                                       {12, "Q4_K", Layout::q4_k},
                                       {13, "Q5_K", Layout::q5_k},
                                       {14, "Q6_K", Layout::q6_k},
                                       {15, "Q8_K"},
                                       {16, "IQ2_XXS"},
                                       {17, "IQ2_XS"},
                                       {18, "IQ3_XXS"},
                                       {19, "IQ1_S"},
                                       {20, "IQ4_NL", Layout::iq4_nl},
                                       {21, "IQ3_S"},
                                       {22, "IQ2_S"},
                                       {23, "IQ4_XS", Layout::iq4_xs},
                                       {24, "I8"},
                                       {25, "I16"},
                                       {26, "I32"},
                                       {27, "I64"},
                                       {28, "F64"},
                                       {29, "IQ1_M"},
                                       {30, "BF16", Layout::bfloat16_panels},
                                       {34, "TQ1_0"},
                                       {35, "TQ2_0"},
                                       {39, "MXFP4"}};

void refuse_other_file(std::string_view head) {
  if (head.starts_with("GGUF")) return;
  refuse_mistaken_file(head, "a GGUF file");
  fail(ErrorCode::invalid_model, "this is not a GGUF file");
}

std::uint64_t limited(std::uint64_t count, std::uint64_t limit, const char* what) {
  if (count > limit)
    fail(ErrorCode::invalid_model, "the GGUF file claims more than {} {}", {limit, what});
  return count;
}

}  // namespace

Layout TensorEntry::layout() const {
  const auto* found = std::ranges::find(kTensorTypes, type, &TensorType::id);
  if (found == std::end(kTensorTypes))
    fail(ErrorCode::unsupported, "tensor {} has type number {}, which is not supported",
         {name, type});
  if (found->layout == Layout::strided)
    fail(ErrorCode::unsupported, "tensor {} has type {}, which is not supported",
         {name, found->name});
  return found->layout;
}

std::int64_t TensorEntry::bytes() const {
  const Layout format = layout();
  try {
    std::int64_t total = stored_row_bytes(format, shape.back());
    for (int axis = 0; axis + 1 < shape.size(); ++axis) {
      if (shape[axis] > static_cast<std::int64_t>(kMaxFileBytes) / total)
        fail(ErrorCode::invalid_model, "{} is too large", {shape});
      total *= shape[axis];
    }
    return total;
  } catch (const Error& error) {
    fail(ErrorCode::invalid_model, "tensor {}: {}", {name, error.what()});
  }
}

std::optional<double> Metadata::number(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  if (!found->second.number) fail(ErrorCode::unsupported, "{} must be one number", {key});
  return found->second.number;
}

std::optional<std::string> Metadata::text(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  if (!found->second.text) fail(ErrorCode::invalid_model, "{} must be text", {key});
  return found->second.text;
}

/// Gives zeros once it has run out of bytes.
class HeaderParser::Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool has_run_out() const { return has_run_out_; }
  std::string_view rest() const { return rest_; }

  template <class T>
  T read() {
    T value{};
    const std::string_view bytes = take(sizeof value);
    std::ranges::copy(bytes, reinterpret_cast<char*>(&value));
    return value;
  }

  std::string_view read_text() {
    return take(limited(read<std::uint64_t>(), kMaxHeaderBytes, "bytes in a string"));
  }

  Metadata::Value read_value(std::uint32_t type) {
    switch (type) {
      case kU8:
      case kBool: return {read<std::uint8_t>(), {}};
      case kI8: return {read<std::int8_t>(), {}};
      case kU16: return {read<std::uint16_t>(), {}};
      case kI16: return {read<std::int16_t>(), {}};
      case kU32: return {read<std::uint32_t>(), {}};
      case kI32: return {read<std::int32_t>(), {}};
      case kF32: return {read<float>(), {}};
      case kU64: return {static_cast<double>(read<std::uint64_t>()), {}};
      case kI64: return {static_cast<double>(read<std::int64_t>()), {}};
      case kF64: return {read<double>(), {}};
      case kString: return {{}, std::string(read_text())};
      case kArray: fail(ErrorCode::unsupported, "the GGUF file has an array of arrays");
      default:
        fail(ErrorCode::invalid_model, "the GGUF file has a value of unknown type {}", {type});
    }
  }

 private:
  std::string_view take(std::uint64_t count) {
    has_run_out_ = has_run_out_ || count > rest_.size();
    const std::string_view bytes = rest_.substr(0, has_run_out_ ? 0 : count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view rest_;
  bool has_run_out_ = false;
};

Index HeaderParser::push(std::span<const std::byte> chunk) {
  if (is_whole()) return 0;
  pending_.append(reinterpret_cast<const char*>(chunk.data()), chunk.size());
  std::string_view rest = pending_;
  while (!is_whole()) {
    Cursor cursor(rest);
    read_item(cursor);
    if (cursor.has_run_out()) break;
    size_ += std::ssize(rest) - std::ssize(cursor.rest());
    limited(size_, kMaxHeaderBytes, "bytes of header");
    limited(json_.size(), kMaxHeaderBytes, "bytes of metadata");
    rest = cursor.rest();
  }
  if (!is_whole()) {
    pending_.erase(0, pending_.size() - rest.size());
    return std::ssize(chunk);
  }
  const Index used = std::ssize(chunk) - std::ssize(rest);
  std::string().swap(pending_);
  return used;
}

void HeaderParser::require_whole() const {
  if (stage_ == Stage::preamble) refuse_other_file(pending_);
  if (!is_whole()) {
    fail(ErrorCode::invalid_model, "the GGUF file is cut off in its header, after {} bytes",
         {size_ + std::ssize(pending_)});
  }
}

void HeaderParser::read_item(Cursor& cursor) {
  if (stage_ == Stage::preamble) {
    read_preamble(cursor);
  } else if (elements_left_ > 0) {
    const Metadata::Value value = cursor.read_value(element_type_);
    if (cursor.has_run_out()) return;
    append_value(value, element_type_);
    json_ += --elements_left_ > 0 ? ',' : ']';
  } else if (keys_left_ > 0) {
    read_key(cursor);
  } else if (tensors_left_ > 0) {
    read_tensor(cursor);
  } else {
    json_ += '}';
    place_tensors();
    stage_ = Stage::whole;
  }
}

void HeaderParser::read_preamble(Cursor& cursor) {
  cursor.read<std::uint32_t>();
  const auto version = cursor.read<std::uint32_t>();
  const auto tensors = cursor.read<std::uint64_t>();
  const auto keys = cursor.read<std::uint64_t>();
  if (cursor.has_run_out()) return;
  refuse_other_file(pending_);
  if (version != 0 && version % (1 << 24) == 0)
    fail(ErrorCode::unsupported, "the GGUF file is big-endian");
  if (version != 2 && version != 3)
    fail(ErrorCode::unsupported, "GGUF version {} is not supported, only 2 and 3", {version});
  tensors_left_ = limited(tensors, kMaxEntries, "tensors");
  keys_left_ = limited(keys, kMaxEntries, "keys");
  stage_ = Stage::entries;
}

void HeaderParser::read_key(Cursor& cursor) {
  const std::string_view key = cursor.read_text();
  const auto type = cursor.read<std::uint32_t>();
  const bool is_array = type == kArray;
  const std::uint32_t element_type = is_array ? cursor.read<std::uint32_t>() : 0;
  const std::uint64_t elements = is_array ? cursor.read<std::uint64_t>() : 0;
  const Metadata::Value value = is_array ? Metadata::Value{} : cursor.read_value(type);
  if (cursor.has_run_out()) return;
  if (!metadata_.values_.emplace(key, value).second)
    fail(ErrorCode::invalid_model, "the GGUF file has the key {} twice", {key});
  --keys_left_;
  element_type_ = element_type;
  elements_left_ = limited(elements, kMaxElements, "elements in an array");
  element_count_ = limited(element_count_ + elements, kMaxElements, "elements in its arrays");
  if (json_.size() > 1) json_ += ',';
  append_json(json_, key);
  json_ += ':';
  if (is_array) json_ += elements > 0 ? "[" : "[]";
  if (!is_array) append_value(value, type);
}

void HeaderParser::append_value(const Metadata::Value& value, std::uint32_t type) {
  if (value.text) return append_json(json_, *value.text);
  const double number = *value.number;
  if (type == kBool) {
    json_ += number != 0 ? "true" : "false";
  } else if (!std::isfinite(number)) {
    json_ += number > 0 ? "1e999" : number < 0 ? "-1e999" : "null";
  } else if (std::abs(number) < 0x1p62 && number == std::floor(number)) {
    append_integer(json_, static_cast<std::int64_t>(number));
  } else {
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%.17g", number);
    json_ += digits.data();
  }
}

void HeaderParser::read_tensor(Cursor& cursor) {
  TensorEntry entry{.name = std::string(cursor.read_text()), .shape = {}, .type = 0, .offset = 0};
  for (auto axes = limited(cursor.read<std::uint32_t>(), 4, "axes in a tensor"); axes > 0; --axes)
    entry.shape.insert(0, static_cast<Index>(limited(cursor.read<std::uint64_t>(), kMaxElements,
                                                     "elements in an axis")));
  entry.type = cursor.read<std::uint32_t>();
  entry.offset =
      static_cast<std::int64_t>(limited(cursor.read<std::uint64_t>(), kMaxFileBytes, "bytes"));
  if (cursor.has_run_out()) return;
  if (entry.shape.empty()) entry.shape = {1};
  if (std::ranges::count(entry.shape, 0) > 0)
    fail(ErrorCode::invalid_model, "tensor {} is empty", {entry.name});
  tensors_.push_back(std::move(entry));
  --tensors_left_;
}

void HeaderParser::place_tensors() {
  const double claimed = metadata_.number("general.alignment").value_or(32);
  const auto alignment = static_cast<std::uint32_t>(claimed >= 1 && claimed < 0x1p31 ? claimed : 0);
  if (!std::has_single_bit(alignment))
    fail(ErrorCode::invalid_model, "general.alignment must be a power of two");
  const std::int64_t start = (size_ + alignment - 1) / alignment * alignment;
  std::multimap<std::int64_t, TensorEntry> by_offset;
  for (TensorEntry& entry : tensors_) by_offset.emplace(entry.offset += start, entry);
  tensors_.clear();
  for (auto& [offset, entry] : by_offset) tensors_.push_back(std::move(entry));
}

}  // namespace fourlane::gguf
