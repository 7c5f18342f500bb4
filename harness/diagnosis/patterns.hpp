#pragma once

#include "op/compare.hpp"

namespace fp4check {

// What holds for every wrong element of the output `name`, in words.
Strings patterns_of(const Evidence& evidence, const std::string& name, const CompareRule& rule);

}  // namespace fp4check
