#pragma once

// Sizes that may be symbolic. Shape rules are written once over `Dim`: eager calls give them
// numbers, and graph passes give them expressions in the sizes of a model's inputs.

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "core/dims.h"
#include "core/function_ref.h"

namespace fourlane {

struct Polynomial;

/// A number, a polynomial in symbols, or unknown. Arithmetic that overflows gives unknown.
class Dim {
 public:
  Dim() = default;
  Dim(std::int64_t value) : value_(value), polynomial_(nullptr) {}
  explicit Dim(const Polynomial& polynomial) : value_(0), polynomial_(&polynomial) {}
  static Dim unknown();

  bool is_number() const { return polynomial_ == nullptr; }
  bool is_unknown() const;
  /// Requires `is_number()`.
  std::int64_t value() const { return value_; }
  const Polynomial* polynomial() const { return polynomial_; }

  /// True only if no values of the symbols can make this negative.
  bool is_non_negative() const;

  /// Substitutes a value for each symbol.
  Dim evaluate(FunctionRef<Dim(int symbol)> lookup) const;

  /// True only if the two are equal for all values of the symbols.
  friend bool operator==(Dim a, Dim b) {
    return a.value_ == b.value_ && a.polynomial_ == b.polynomial_ &&
           (a.is_number() || !a.is_unknown());
  }

 private:
  std::int64_t value_;
  const Polynomial* polynomial_;
};

using Shape = PerAxis<Dim>;

/// True only if the two are known to be unequal.
inline bool differ(Dim a, Dim b) {
  return a.is_number() && b.is_number() && a.value() != b.value();
}

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator*(Dim a, Dim b);
/// Rounds toward zero. Division by zero gives zero.
Dim operator/(Dim a, Dim b);
/// For `a` that is not negative and `b` that is positive.
Dim divide_up(Dim a, Dim b);
Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);
/// The size of an axis on which `a` and `b` meet, given that they are compatible.
Dim broadcast(Dim a, Dim b);
/// `a`, or `b` if `a` is zero.
Dim or_if_zero(Dim a, Dim b);

Dim product(const Shape& shape, int begin = 0, int end = kMaxRank);

inline Shape to_shape(const Dims& dims) {
  Shape shape;
  for (const Index size : dims) shape.push_back(size);
  return shape;
}

/// Fails unless every size is a number within the limit.
Dims to_dims(const Shape& shape);

bool is_static(const Shape& shape);

void append_text(std::string& text, Dim dim);

/// A factor that polynomial arithmetic cannot look into.
struct Atom {
  enum class Kind : std::uint8_t { symbol, quotient, min, max, broadcast, or_if_zero };
  Kind kind;
  /// The operands. A symbol keeps its number in `left`.
  Dim left, right;

  bool operator==(const Atom&) const = default;
};

struct Term {
  std::int64_t coefficient;
  /// Sorted indices into the table's atoms, repeated for powers.
  std::vector<int> atoms;

  bool operator==(const Term&) const = default;
};

class SymbolTable;

struct Polynomial {
  SymbolTable* table;
  std::vector<Term> terms;
  /// The size of the expression written out in full, which bounds the cost of evaluating it.
  int weight;
  bool non_negative;
};

/// Owns and interns expressions, so that equal polynomials have equal addresses.
class SymbolTable {
 public:
  SymbolTable() = default;
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  /// Symbol number `id`. Symbols stand for sizes, so they are never negative.
  Dim symbol(int id) { return intern(Atom{Atom::Kind::symbol, id, 0}); }

  Dim intern(const Atom& atom);
  /// Sums the terms, which may come in any order.
  Dim intern(const std::vector<Term>& terms);
  const Atom& atom(int index) const { return atoms_[index]; }

 private:
  std::vector<Atom> atoms_;
  std::deque<Polynomial> polynomials_;
};

}  // namespace fourlane
