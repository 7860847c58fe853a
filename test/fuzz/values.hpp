// The types that generated SQL uses, and their constants.
#pragma once

#include <string>
#include <vector>

#include "support/random.hpp"

namespace incremental_load::fuzz {

// The letters stand for the types in the patterns of expressions.
enum class Type : char {
  kInt = 'i',
  kBigint = 'l',
  kNumeric = 'n',
  kText = 't',
  kDate = 'd',
  kBool = 'b',
  kArray = 'a',
  kJsonb = 'j',
};

std::string type_name(Type type);
Type random_type(support::Random& random);
bool is_number(Type type);
bool are_comparable(Type left, Type right);

// A constant from about `domain` different ones, never NULL. It needs a cast to have its type.
std::string random_value(support::Random& random, Type type, int domain);

// Typed constants that the shrinker tries in place of an expression.
std::vector<std::string> plainest_values(Type type);

}  // namespace incremental_load::fuzz
