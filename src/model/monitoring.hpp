// What a monitoring system measured of one attempt. Jobstats writes such a summary into AdminComment as JSON, and
// tresor keeps what it fetches from Prometheus in the same JSON, with a few more keys.
#pragma once

#include "base/optional.hpp"

#include <string>
#include <vector>

namespace tresor::model {

constexpr std::string_view k_jobstats_mark = "JS1:";

// Several times the summary of a job on 10,000 nodes.
constexpr size_t k_most_summary_bytes = size_t{8} << 20;

struct GpuSummary {
  std::string name; // Its number on the node; for a MIG instance, 0.7 or the like.
  std::optional<double> mean_percent;
  std::optional<double> measured_seconds; // The time that the mean is of. If empty, the whole attempt.
  std::optional<double> peak_bytes;
  std::optional<double> joules;        // The job's share.
  std::optional<double> power_seconds; // The time that the joules are of. If empty, the whole attempt.
};

struct NodeSummary {
  std::string name;
  std::optional<double> cpu_seconds;
  std::optional<double> peak_bytes;
  std::vector<GpuSummary> gpus;
};

struct MonitoringSummary {
  Int start;
  Int seconds; // From the start to the end.
  std::vector<NodeSummary> nodes;
};

// Any key may be missing, and a value that is no number or is out of range is unknown. Gives nothing unless the text is
// a JSON object.
std::optional<MonitoringSummary> parse_summary(const std::string& json);
std::string format_summary(const MonitoringSummary& summary);

// What follows Jobstats' mark in an AdminComment. Empty without the mark, and where Jobstats says that it has nothing.
std::string_view jobstats_payload(std::string_view admin_comment);

// Gives nothing for a payload that is cut, damaged or too large.
std::optional<MonitoringSummary> decode_jobstats(std::string_view payload);

} // namespace tresor::model
