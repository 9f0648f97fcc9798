#include "slurm/billing.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tresor::slurm {
namespace {

// A suffix names the amount that the weight is for. Memory and burst buffers are counted in MiB.
std::optional<double> parse_weight(std::string_view tres, std::string_view text) {
  double weight = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), weight);
  if (error != std::errc() || !std::isfinite(weight) || weight < 0) {
    return std::nullopt;
  }
  if (end == text.end()) {
    return weight;
  }
  const size_t unit = std::string_view("kmgtp").find(*end);
  if (unit == std::string_view::npos) {
    return std::nullopt;
  }
  const int counted_in = tres == "mem" || tres.starts_with("bb/") ? 2 : 0;
  return std::ldexp(weight, 10 * (counted_in - static_cast<int>(unit) - 1));
}

bool competes(std::string_view tres, BillingRule rule) {
  if (tres.starts_with("gres/")) {
    return rule == BillingRule::max_tres;
  }
  return rule != BillingRule::sum && (tres == "cpu" || tres == "mem" || tres == "node");
}

} // namespace

BillingRule billing_rule(std::string_view priority_flags) {
  const std::string flags = upper(priority_flags);
  if (flags.contains("MAX_TRES_GRES")) {
    return BillingRule::max_tres_gres;
  }
  return flags.contains("MAX_TRES") ? BillingRule::max_tres : BillingRule::sum;
}

std::optional<BillingWeights> parse_billing_weights(std::string_view text) {
  std::string list = lower(text);
  std::erase(list, '"');
  BillingWeights weights;
  for (const std::string_view entry : split(list, ',')) {
    if (trim(entry).empty() || entry == "(null)") {
      continue;
    }
    const auto [tres, number] = split_once(trim(entry), '=');
    const std::optional<double> weight = parse_weight(tres, number);
    if (!weight) {
      return std::nullopt;
    }
    weights.push_back({std::string(tres), *weight});
  }
  return weights;
}

double weight_of(const BillingWeights& weights, std::string_view tres) {
  const auto is_it = [&](const BillingWeight& entry) { return equals_ignoring_case(entry.tres, tres); };
  const auto found = std::ranges::find_if(weights, is_it);
  return found != weights.end() ? found->weight : 0;
}

double billing_of(std::span<const TresEntry> allocated, const BillingWeights& weights, BillingRule rule) {
  double largest = 0;
  double sum = 0;
  for (const TresEntry& entry : allocated) {
    const double unweighted = entry.name == "cpu" ? 1 : 0;
    const double term =
        static_cast<double>(entry.count) * (weights.empty() ? unweighted : weight_of(weights, entry.name));
    if (competes(entry.name, rule)) {
      largest = std::max(largest, term);
    } else if (entry.name != "billing") {
      sum += term;
    }
  }
  return largest + sum;
}

} // namespace tresor::slurm
