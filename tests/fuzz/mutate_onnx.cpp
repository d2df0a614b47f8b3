#include "mutate_onnx.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <random>
#include <vector>

#include "formats/onnx/schema.h"

namespace fourlane::fuzz {
namespace {

using onnx::Content;

struct Field {
  std::uint64_t tag;
  /// Without the length, if it has one.
  std::string bytes;
};

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string_view take(std::string_view& rest, std::uint64_t count) {
  const std::string_view bytes = rest.substr(0, count);
  rest.remove_prefix(bytes.size());
  return bytes;
}

std::uint64_t take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take(rest, 1)[0]);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

std::vector<Field> split(std::string_view rest) {
  std::vector<Field> fields;
  while (!rest.empty()) {
    Field& field = fields.emplace_back(Field{take_varint(rest), {}});
    switch (field.tag % 8) {
      case 1: field.bytes = take(rest, 8); break;
      case 2: field.bytes = take(rest, take_varint(rest)); break;
      case 5: field.bytes = take(rest, 4); break;
      default: field.bytes = varint(take_varint(rest));
    }
  }
  return fields;
}

std::string join(const std::vector<Field>& fields) {
  std::string joined;
  for (const auto& [tag, bytes] : fields)
    joined += varint(tag) + (tag % 8 == 2 ? varint(bytes.size()) : "") + bytes;
  return joined;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : generator_(seed) {}

  std::string mutate(std::string_view message, Content type) {
    std::vector<Field> fields = split(message);
    const bool is_model = type == Content::model;
    if (fields.empty() || (!is_model && one_in(12))) {
      // Such as an attribute of another node.
      if (const std::vector<Field>& seen = seen_in(type); !seen.empty())
        fields.insert(fields.begin() + below(fields.size() + 1), seen[below(seen.size())]);
      return join(fields);
    }
    auto field = fields.begin() + below(fields.size());
    if (is_model && !one_in(10))
      field = std::ranges::max_element(fields, {}, [](const Field& f) { return f.bytes.size(); });
    remember(type, *field);
    if (!is_model && one_in(16)) {
      fields.erase(field);
    } else if (one_in(30)) {
      fields.insert(field, Field(*field));
    } else {
      change(*field, type, fields);
    }
    return join(fields);
  }

 private:
  static std::vector<Field>& seen_in(Content type) {
    static std::map<Content, std::vector<Field>> seen;
    return seen[type];
  }

  void remember(Content type, const Field& field) {
    std::vector<Field>& seen = seen_in(type);
    if (field.bytes.size() > 500) return;
    (seen.size() < 2000 ? seen.emplace_back() : seen[below(seen.size())]) = field;
  }

  void change(Field& field, Content type, const std::vector<Field>& siblings) {
    const auto number = static_cast<int>(field.tag / 8);
    const Content content = onnx::content_of(type, number);
    if (field.tag % 8 == 0) {
      field.bytes = varint(integer());
    } else if (field.tag % 8 != 2 || content == Content::blob) {
      overwrite_number(field.bytes);
    } else if (content > Content::blob) {
      field.bytes = mutate(field.bytes, content);
    } else if ((type == Content::attribute && number == onnx::AttributeProto::integers) ||
               (type == Content::tensor && number != onnx::TensorProto::name)) {
      field.bytes = change_list(field.bytes);
    } else if (type == Content::dim) {
      field.bytes = std::to_string(below(6));
    } else {
      const std::vector<Field>& pool = one_in(3) ? siblings : seen_in(type);
      for (int tries = 0; tries < 20 && !pool.empty(); ++tries) {
        const Field& other = pool[below(pool.size())];
        if (other.tag == field.tag) field.bytes = other.bytes;
      }
      if (one_in(10)) field.bytes.clear();
    }
  }

  std::string change_list(std::string_view rest) {
    std::string list;
    while (!rest.empty() && !one_in(2)) list += varint(take_varint(rest));
    if (!one_in(5)) take_varint(rest);
    if (!one_in(5)) list += varint(integer());
    return list.append(rest);
  }

  void overwrite_number(std::string& bytes) {
    constexpr std::array kReals{NAN, INFINITY, -INFINITY, 1e30F, -1e30F, 1e-30F, 0.0F, 0.5F, -1.0F};
    const std::size_t width = bytes.size() % 8 == 0 && !one_in(3) ? 8 : 4;
    if (bytes.size() < width) return;
    const std::uint64_t bits = width == 4 && !one_in(3)
                                   ? std::bit_cast<std::uint32_t>(kReals[below(kReals.size())])
                                   : integer();
    std::memcpy(&bytes[width * below(bytes.size() / width)], &bits, width);
  }

  /// Small, or next to a power of two at which something may overflow.
  std::uint64_t integer() {
    constexpr std::array kPowers{8, 15, 16, 24, 29, 30, 31, 31, 32, 32, 53, 62, 63, 63};
    if (!one_in(3)) return below(one_in(3) ? 24 : 8) - 2;
    const std::uint64_t size = (std::uint64_t{1} << kPowers[below(kPowers.size())]) + below(3) - 1;
    return one_in(3) ? -size : size;
  }

  std::ptrdiff_t below(std::size_t end) { return static_cast<std::ptrdiff_t>(generator_() % end); }
  bool one_in(std::size_t count) { return below(count) == 0; }

  std::minstd_rand generator_;
};

}  // namespace

std::string mutate_onnx(std::string_view file, unsigned seed) {
  return Mutator(seed).mutate(file, Content::model);
}

}  // namespace fourlane::fuzz
