// How Slurm turns an allocation into its billing TRES, as of 17.11 to 26.05.
#pragma once

#include "slurm/tres.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::slurm {

// How the terms are combined, which PriorityFlags decides.
enum class BillingRule { sum, max_tres, max_tres_gres };

BillingRule billing_rule(std::string_view priority_flags);

struct BillingWeight {
  std::string tres;  // In lower case: cpu, mem, gres/gpu:a100.
  double weight = 0; // For one, and for memory for one MiB.
};
using BillingWeights = std::vector<BillingWeight>;

// A partition's TRESBillingWeights, such as CPU=1,Mem=0.25G,GRES/gpu=16, with or without quotes. Gives nothing if
// it is malformed.
std::optional<BillingWeights> parse_billing_weights(std::string_view text);

// 0 for a resource that is not listed.
double weight_of(const BillingWeights& weights, std::string_view tres);

// Slurm stores this truncated. Without any weights it is the number of CPUs.
double billing_of(std::span<const TresEntry> allocated, const BillingWeights& weights,
                  BillingRule rule = BillingRule::sum);

} // namespace tresor::slurm
