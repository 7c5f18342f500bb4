// The list of the cases that conformance calls for, with digests that show any change to them.
#pragma once

#include "backends/backend.hpp"
#include "cases/case.hpp"

namespace fp4check {

struct CaseDigests {
  std::string definition;
  std::string inputs;
  std::string outputs;

  bool operator==(const CaseDigests&) const = default;
};

struct MustPassList {
  std::int64_t version = 0;
  std::uint64_t seed = 1;
  std::map<std::string, CaseDigests> cases;
};

MustPassList read_must_pass(const std::filesystem::path& path);
// Faster, for the list that comes with the program and that every run reads.
MustPassList read_own_must_pass(const std::filesystem::path& path);
std::string as_yaml(const MustPassList& list);

// Runs the generators and the golden model.
CaseDigests digests_of(const Case& test, std::uint64_t seed);

// Sets `must_pass` on the cases that are listed, and still defined as they were.
void mark_must_pass(const MustPassList& list, std::vector<Case>& cases);

// What the list asks of the kernels of one op.
struct Requirement {
  std::int64_t cases = 0;
  Facts defaults;                                // Of its features.
  std::map<std::string, std::int64_t> features;  // How many of the cases have each "key=value".

  bool operator==(const Requirement&) const = default;
};

struct Requirements {
  std::int64_t version = 0;
  std::string digest;
  std::uint64_t seed = 1;
  std::map<std::string, Requirement> ops;

  bool operator==(const Requirements&) const = default;
};

// `cases` are marked, and not yet filtered. A listed case that is missing counts against every feature.
Requirements requirements_of(const MustPassList& list, const std::vector<Case>& cases);

}  // namespace fp4check
