// What the parts of one sacct call share.
#pragma once

#include "compat/sacct/directory.hpp"
#include "compat/sacct/request.hpp"
#include "compat/slurm_time.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace tresor::compat::sacct {

// Slurm's "no value" and "unlimited" in 32 bits, and in 64.
constexpr int64_t k_no_value = 0xfffffffe;
constexpr int64_t k_infinite = 0xffffffff;
constexpr int64_t k_no_count = -2;
constexpr int64_t k_infinite_count = -1;

struct Session {
  const access::Context& context;
  const store::Snapshot& snapshot;
  const Settings& settings;
  Request request;
  Release release;
  Instant present = 0;

  // The window, with its defaults applied. Slurm includes or excludes its end from one test to the next.
  Instant from = 0;
  Instant to = 0;

  // For standard error, once the answer is complete.
  std::vector<std::string> notes;

  void note(std::string_view sentence) {
    if (!std::ranges::contains(notes, sentence)) {
      notes.emplace_back(sentence);
    }
  }

  // Up to 22.05, --json is answered by another part of Slurm, with other rules.
  bool has_early_json() const { return request.json && release < Release{23, 2}; }
};

// One of the clusters asked about.
struct Source {
  const store::Cluster& cluster;
  Directory directory;
};

} // namespace tresor::compat::sacct
