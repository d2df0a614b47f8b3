#include "core/symbolic.h"

#include <algorithm>
#include <ranges>

namespace fourlane {
namespace {

// Past these an expression becomes unknown, which bounds the work that a model can cause.
constexpr int kMaxWeight = 256;
constexpr std::size_t kMaxPolynomials = 8192;

constinit const Polynomial kUnknown{nullptr, {}, 0, false};

int weight_of(Dim dim) { return dim.is_number() ? 0 : dim.polynomial()->weight; }

std::vector<Term> terms_of(Dim dim) {
  return dim.is_number() ? std::vector{Term{dim.value(), {}}} : dim.polynomial()->terms;
}

/// The table of whichever operand is symbolic, or null if either is unknown.
SymbolTable* table_of(Dim a, Dim b) {
  if (a.is_unknown() || b.is_unknown()) return nullptr;
  return (a.is_number() ? b : a).polynomial()->table;
}

Dim make_atom(Atom::Kind kind, Dim a, Dim b) {
  SymbolTable* table = table_of(a, b);
  return table != nullptr ? table->intern(Atom{kind, a, b}) : Dim::unknown();
}

/// The atom that `dim` consists of, if it is just one.
const Atom* sole_atom(Dim dim) {
  if (dim.is_number()) return nullptr;
  const std::vector<Term>& terms = dim.polynomial()->terms;
  if (terms.size() != 1 || terms[0].coefficient != 1 || terms[0].atoms.size() != 1) return nullptr;
  return &dim.polynomial()->table->atom(terms[0].atoms[0]);
}

/// Whether broadcasting `whole` with `part` is known to give `whole`.
bool absorbs(Dim whole, Dim part) {
  if (whole == part) return true;
  const Atom* inner = sole_atom(part);
  if (inner != nullptr && inner->kind == Atom::Kind::broadcast) {
    return absorbs(whole, inner->left) && absorbs(whole, inner->right);
  }
  const Atom* outer = sole_atom(whole);
  return outer != nullptr && outer->kind == Atom::Kind::broadcast &&
         (absorbs(outer->left, part) || absorbs(outer->right, part));
}

bool divide_exactly(Term& term, const Term& divisor) {
  if (divisor.coefficient <= 0 || term.coefficient % divisor.coefficient != 0) return false;
  term.coefficient /= divisor.coefficient;
  for (const int atom : divisor.atoms) {
    const auto found = std::ranges::find(term.atoms, atom);
    if (found == term.atoms.end()) return false;
    term.atoms.erase(found);
  }
  return true;
}

bool is_non_negative(const Atom& atom) {
  const bool left = atom.left.is_non_negative();
  const bool right = atom.right.is_non_negative();
  return atom.kind == Atom::Kind::max ? left || right : left && right;
}

Dim evaluate_atom(const Atom& atom, FunctionRef<Dim(int)> lookup) {
  const Dim left = atom.left.evaluate(lookup);
  const Dim right = atom.right.evaluate(lookup);
  switch (atom.kind) {
    case Atom::Kind::symbol: return lookup(static_cast<int>(left.value()));
    case Atom::Kind::quotient: return left / right;
    case Atom::Kind::min: return min(left, right);
    case Atom::Kind::max: return max(left, right);
    case Atom::Kind::or_if_zero: return or_if_zero(left, right);
    default: return broadcast(left, right);
  }
}

}  // namespace

Dim Dim::unknown() { return Dim(kUnknown); }

bool Dim::is_unknown() const { return polynomial_ == &kUnknown; }

bool Dim::is_non_negative() const { return is_number() ? value_ >= 0 : polynomial_->non_negative; }

Dim Dim::evaluate(FunctionRef<Dim(int)> lookup) const {
  if (is_number() || is_unknown()) return *this;
  Dim sum = 0;
  for (const Term& term : polynomial_->terms) {
    Dim value = term.coefficient;
    for (const int atom : term.atoms) {
      value = value * evaluate_atom(polynomial_->table->atom(atom), lookup);
    }
    sum = sum + value;
  }
  return sum;
}

Dim operator+(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) {
    std::int64_t sum = 0;
    return __builtin_add_overflow(a.value(), b.value(), &sum) ? Dim::unknown() : sum;
  }
  SymbolTable* table = table_of(a, b);
  if (table == nullptr) return Dim::unknown();
  std::vector<Term> terms = terms_of(a);
  for (Term& term : terms_of(b)) terms.push_back(std::move(term));
  return table->intern(terms);
}

Dim operator-(Dim a, Dim b) { return a + b * -1; }

Dim operator*(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) {
    // The checked multiplication is a library call in wasm; sizes rarely need it.
    if (((a.value() | b.value()) >> 31) == 0) return a.value() * b.value();
    std::int64_t result = 0;
    return __builtin_mul_overflow(a.value(), b.value(), &result) ? Dim::unknown() : result;
  }
  SymbolTable* table = table_of(a, b);
  if (table == nullptr) return Dim::unknown();
  std::vector<Term> terms;
  for (const Term& left : terms_of(a)) {
    for (Term& term : terms_of(b)) {
      const Dim coefficient = Dim(left.coefficient) * term.coefficient;
      if (coefficient.is_unknown()) return coefficient;
      term.coefficient = coefficient.value();
      for (const int atom : left.atoms) {
        term.atoms.insert(std::ranges::lower_bound(term.atoms, atom), atom);
      }
      terms.push_back(std::move(term));
    }
  }
  return table->intern(terms);
}

Dim operator/(Dim a, Dim b) {
  if (b == 0) return 0;
  if (b == -1) return a * -1;
  if (a.is_number() && b.is_number()) return a.value() / b.value();
  SymbolTable* table = table_of(a, b);
  if (table == nullptr) return Dim::unknown();
  std::vector<Term> terms = terms_of(a);
  const std::vector<Term> divisor = terms_of(b);
  const bool exact = divisor.size() == 1 && std::ranges::all_of(terms, [&](Term& term) {
                       return divide_exactly(term, divisor[0]);
                     });
  return exact ? table->intern(terms) : make_atom(Atom::Kind::quotient, a, b);
}

Dim divide_up(Dim a, Dim b) {
  if (a.is_number()) return a == 0 ? 0 : (a - 1) / b + 1;
  return (a + (b - 1)) / b;
}

Dim min(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return std::min(a.value(), b.value());
  if ((b - a).is_non_negative()) return a;
  return (a - b).is_non_negative() ? b : make_atom(Atom::Kind::min, a, b);
}

Dim max(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return std::max(a.value(), b.value());
  if ((b - a).is_non_negative()) return b;
  return (a - b).is_non_negative() ? a : make_atom(Atom::Kind::max, a, b);
}

Dim broadcast(Dim a, Dim b) {
  if (a.is_number()) return a == 1 ? b : a;
  if (b.is_number()) return b == 1 ? a : b;
  if (absorbs(a, b)) return a;
  return absorbs(b, a) ? b : make_atom(Atom::Kind::broadcast, a, b);
}

Dim or_if_zero(Dim a, Dim b) {
  if (a.is_number()) return a == 0 ? b : a;
  const bool are_zero_together = b / a * a == b;
  return are_zero_together || (a - 1).is_non_negative() ? a
                                                        : make_atom(Atom::Kind::or_if_zero, a, b);
}

Dim product(const Shape& shape, int begin, int end) {
  Dim count = 1;
  for (int axis = begin; axis < std::min(end, shape.size()); ++axis) count = count * shape[axis];
  return count;
}

Dims to_dims(const Shape& shape) {
  Dims dims;
  for (const Dim& size : shape) {
    if (!size.is_number()) fail(ErrorCode::out_of_memory, "a size in {} overflows", {shape});
    dims.push_back(checked_axis_size(size.value()));
  }
  return dims;
}

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Dim::is_number); }

void append_text(std::string& text, Dim dim) {
  if (dim.is_number()) {
    append_integer(text, dim.value());
  } else {
    text += '?';
  }
}

Dim SymbolTable::intern(const Atom& atom) {
  const auto index = static_cast<int>(std::ranges::find(atoms_, atom) - atoms_.begin());
  if (index == std::ssize(atoms_)) {
    if (atoms_.size() == kMaxPolynomials) return Dim::unknown();
    atoms_.push_back(atom);
  }
  return intern({Term{1, {index}}});
}

Dim SymbolTable::intern(const std::vector<Term>& terms) {
  Polynomial sum{this, {}, 0, true};
  for (const Term& term : terms) {
    const auto place = std::ranges::lower_bound(sum.terms, term.atoms, {}, &Term::atoms);
    if (place == sum.terms.end() || place->atoms != term.atoms) {
      sum.terms.insert(place, term);
    } else if (__builtin_add_overflow(place->coefficient, term.coefficient, &place->coefficient)) {
      return Dim::unknown();
    }
  }
  std::erase_if(sum.terms, [](const Term& term) { return term.coefficient == 0; });
  if (sum.terms.empty()) return 0;
  if (sum.terms.back().atoms.empty()) return sum.terms.back().coefficient;

  for (const Term& term : sum.terms) {
    sum.non_negative = sum.non_negative && term.coefficient > 0;
    for (const int index : term.atoms) {
      sum.weight += 1 + weight_of(atoms_[index].left) + weight_of(atoms_[index].right);
      sum.non_negative = sum.non_negative && is_non_negative(atoms_[index]);
    }
  }
  if (sum.weight > kMaxWeight) return Dim::unknown();
  // Recent expressions recur most, and the weight rules most others out without a look at terms.
  for (const Polynomial& known : std::views::reverse(polynomials_)) {
    if (known.weight == sum.weight && known.terms == sum.terms) return Dim(known);
  }
  if (polynomials_.size() == kMaxPolynomials) return Dim::unknown();
  return Dim(polynomials_.emplace_back(std::move(sum)));
}

}  // namespace fourlane
