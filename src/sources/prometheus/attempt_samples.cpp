#include "sources/prometheus/attempt_samples.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tresor::sources::prometheus {
namespace {

using Entry = AttemptSamples::Entry;
using Entries = std::vector<const Entry*>;

// With more missing than this, the peak may well have been in a gap.
constexpr double k_least_share_for_a_peak = 0.8;

const SampleStats* stats_of(const Entry& entry, Quantity quantity) {
  const auto found = entry.second.find(quantity);
  return found != entry.second.end() ? &found->second : nullptr;
}

// The summary is kept for ever, so it has no more digits than were measured.
double to_digits(double value, int decimals) {
  const double unit = std::pow(10, decimals);
  return std::round(value * unit) / unit;
}

std::optional<double> peak_of(const SampleStats* stats, const Attempt& attempt) {
  const bool is_covered =
      stats != nullptr &&
      stats->measured_seconds() >= k_least_share_for_a_peak * static_cast<double>(attempt.span.seconds());
  return is_covered ? stats->peak() : std::nullopt;
}

// Jobstats' exporter has no label for MIG, and puts the instance's own UUID in place of the card's.
bool is_mig_instance(const Place& place) {
  return place.instance.starts_with("MIG-") || parse_unsigned(place.instance).has_value();
}

// Under MIG the usual metric is absent or a false 0. Where nothing shows MIG, the other metric shows a false 0 up.
const SampleStats* use_of(const Entry& entry, const Attempt& attempt) {
  const SampleStats* usual = stats_of(entry, Quantity::gpu_use);
  const SampleStats* other = stats_of(entry, Quantity::mig_use);
  const std::optional<double> usual_mean = usual != nullptr ? usual->mean() : std::nullopt;
  const std::optional<double> other_mean = other != nullptr ? other->mean() : std::nullopt;
  if (is_mig_instance(entry.first) || attempt.has_mig_type) {
    if (other_mean) {
      return other;
    }
    return usual_mean > 0 ? usual : nullptr;
  }
  constexpr double k_noise_percent = 0.5;
  if (other_mean && (!usual_mean || (usual_mean == 0 && other_mean > k_noise_percent))) {
    return other;
  }
  return usual_mean ? usual : nullptr;
}

model::GpuSummary summarise_gpu(const Entry& entry, const Attempt& attempt) {
  const Place& place = entry.first;
  model::GpuSummary gpu{.name = place.gpu + (is_mig_instance(place) ? "." + place.instance : ""),
                        .peak_bytes = peak_of(stats_of(entry, Quantity::gpu_memory), attempt)};
  if (const SampleStats* use = use_of(entry, attempt)) {
    // Rounding must not make a GPU look unused.
    constexpr double k_least_percent = 0.001;
    const double mean = *use->mean();
    gpu.mean_percent = mean > 0 ? std::clamp(to_digits(mean, 3), k_least_percent, 100.0) : 0;
    gpu.measured_seconds = std::round(use->measured_seconds());
  }
  if (const SampleStats* power = stats_of(entry, Quantity::gpu_power); power != nullptr && power->mean()) {
    gpu.joules = std::round(*power->mean() * power->measured_seconds());
    gpu.power_seconds = std::round(power->measured_seconds());
  }
  return gpu;
}

// dcgm-exporter goes on labelling a GPU with the id of an earlier attempt, since nothing removes that file.
void drop_stale_gpus(Entries& gpus, const Attempt& attempt) {
  const auto has_too_many = [&] { return attempt.gpus && std::ssize(gpus) > *attempt.gpus; };
  if (has_too_many()) {
    std::erase_if(gpus, [](const Entry* entry) {
      return std::ranges::any_of(entry->second | std::views::values, &SampleStats::was_seen_before_start);
    });
  }
  if (has_too_many()) {
    gpus.clear();
  }
}

// Two exporters number the same GPUs differently, so all come from the one that measured most.
Entries gpus_of_best_exporter(const Entries& entries, const Attempt& attempt) {
  std::map<size_t, Entries> by_exporter;
  for (const Entry* entry : entries) {
    if (!entry->first.gpu.empty()) {
      by_exporter[entry->first.exporter].push_back(entry);
    }
  }
  Entries best;
  std::pair<double, int> most{-1, 0};
  for (auto& [exporter, gpus] : by_exporter) {
    drop_stale_gpus(gpus, attempt);
    std::pair<double, int> measured;
    for (const Entry* entry : gpus) {
      const model::GpuSummary gpu = summarise_gpu(*entry, attempt);
      measured = {measured.first + gpu.measured_seconds.value_or(0), measured.second + (gpu.joules ? 1 : 0)};
    }
    if (measured > most) {
      most = measured;
      best = gpus;
    }
  }
  return best;
}

bool span_clusters(const Entries& entries) {
  std::set<std::string_view> clusters;
  for (const Entry* entry : entries) {
    clusters.insert(entry->first.cluster);
  }
  clusters.erase("");
  return clusters.size() > 1;
}

} // namespace

std::string host_name(std::string_view text) {
  const std::string_view host =
      text.starts_with('[') ? text.substr(0, text.find(']') + 1) : split_once(text, ':').first;
  const bool is_address = host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string_view::npos;
  return lower(is_address ? host : split_once(host, '.').first);
}

SampleStats& AttemptSamples::of(const Attempt& attempt, const Place& place, Quantity quantity) {
  return m_places[place].try_emplace(quantity, attempt.span).first->second;
}

// A site's host names can differ from Slurm's. If none fits, the id alone decides, but never against a known node or
// for a series of what may be another cluster.
Entries AttemptSamples::own_entries(const Attempt& attempt,
                                    const std::set<std::string, std::less<>>& cluster_hosts) const {
  Entries own;
  for (const Entry& entry : m_places) {
    const auto has_samples = [](const SampleStats& stats) { return stats.measured_seconds() > 0; };
    if (std::ranges::any_of(entry.second | std::views::values, has_samples)) {
      own.push_back(&entry);
    }
  }
  std::set<size_t> exporters_with_names;
  for (const Entry* entry : own) {
    if (attempt.is_on(entry->first.host)) {
      exporters_with_names.insert(entry->first.exporter);
    }
  }
  std::erase_if(own, [&](const Entry* entry) {
    const Place& place = entry->first;
    return !attempt.nodes.empty() && !attempt.is_on(place.host) &&
           (exporters_with_names.contains(place.exporter) || cluster_hosts.contains(place.host) ||
            !place.cluster.empty());
  });
  return own;
}

bool AttemptSamples::is_ambiguous(const Attempt& attempt,
                                  const std::set<std::string, std::less<>>& cluster_hosts) const {
  return span_clusters(own_entries(attempt, cluster_hosts));
}

model::MonitoringSummary AttemptSamples::summary(const Attempt& attempt,
                                                 const std::set<std::string, std::less<>>& cluster_hosts) const {
  model::MonitoringSummary result{.start = attempt.span.from, .seconds = attempt.span.seconds()};
  const Entries entries = own_entries(attempt, cluster_hosts);
  if (span_clusters(entries)) {
    return result;
  }
  std::map<std::string, model::NodeSummary> nodes;
  for (const Entry* entry : entries) {
    const SampleStats* cpu = stats_of(*entry, Quantity::cpu_time);
    if (const std::optional<double> seconds = cpu != nullptr ? cpu->increase() : std::nullopt) {
      nodes[entry->first.host].cpu_seconds = to_digits(*seconds, 2);
    }
    if (const std::optional<double> bytes = peak_of(stats_of(*entry, Quantity::memory), attempt)) {
      nodes[entry->first.host].peak_bytes = bytes;
    }
  }
  for (const Entry* entry : gpus_of_best_exporter(entries, attempt)) {
    if (model::GpuSummary gpu = summarise_gpu(*entry, attempt); gpu.mean_percent || gpu.peak_bytes || gpu.joules) {
      nodes[entry->first.host].gpus.push_back(std::move(gpu));
    }
  }
  for (auto& [host, node] : nodes) {
    node.name = host;
    result.nodes.push_back(std::move(node));
  }
  return result;
}

} // namespace tresor::sources::prometheus
