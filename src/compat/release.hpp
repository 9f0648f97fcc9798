// Which Slurm release the drop-in commands speak.
#pragma once

#include "base/environment.hpp"
#include "usage/query/selection.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace tresor::compat {

// Compare with a release's first version, as in `release >= Release{23, 2}`.
struct Release {
  int year = 0;
  int month = 0;
  int patch = 0;

  std::string text() const; // 22.05.8
  auto operator<=>(const Release&) const = default;
};

// Accepts 22.05.8, and 22.05, which stands for a late version of that release.
std::optional<Release> parse_release(std::string_view text);

// The setting `release` under [compat], else the release that the cluster's data came from, else 24.11.
Release release_of(const usage::Site& site, const store::Cluster& cluster);

// The cluster that a command without -M is about: the setting `cluster` under [compat], else the one in
// SLURM_CLUSTER_NAME, else the store's only one. Throws Error if that leaves a choice.
const store::Cluster& local_cluster(const usage::Site& site, const Environment& environment);

} // namespace tresor::compat
