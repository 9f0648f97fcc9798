#include "model/monitoring.hpp"

#include "base/decompress.hpp"
#include "base/json_writer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <simdjson.h>

namespace tresor::model {
namespace {

// Above any real amount of seconds, bytes or joules on one node, and far from overflow when summed.
constexpr double k_most_amount = 1e15;

struct GpuKey {
  std::string_view name;
  std::optional<double> GpuSummary::* member;
  double most = k_most_amount;
};

constexpr auto k_gpu_keys = std::to_array<GpuKey>({
    {.name = "gpu_utilization", .member = &GpuSummary::mean_percent, .most = 100},
    {.name = "gpu_measured_seconds", .member = &GpuSummary::measured_seconds},
    {.name = "gpu_used_memory", .member = &GpuSummary::peak_bytes},
    {.name = "gpu_joules", .member = &GpuSummary::joules},
    {.name = "gpu_power_seconds", .member = &GpuSummary::power_seconds},
});

std::optional<double> amount_in(simdjson::dom::element value, double most = k_most_amount) {
  double number = 0;
  return value.get(number) == simdjson::SUCCESS && number >= 0 && number <= most ? std::optional(number) : std::nullopt;
}

void read_gpu_values(simdjson::dom::object values, const GpuKey& key, std::vector<GpuSummary>& gpus) {
  constexpr size_t k_most_gpus_per_node = 1024;
  for (const auto [name, value] : values) {
    const auto known = std::ranges::find(gpus, name, &GpuSummary::name);
    if (known != gpus.end()) {
      (*known).*key.member = amount_in(value, key.most);
    } else if (gpus.size() < k_most_gpus_per_node) {
      gpus.emplace_back(GpuSummary{.name = std::string(name)}).*key.member = amount_in(value, key.most);
    }
  }
}

NodeSummary read_node_summary(std::string_view name, simdjson::dom::object members) {
  NodeSummary node{.name = std::string(name)};
  for (const auto [key, value] : members) {
    if (key == "total_time") {
      node.cpu_seconds = amount_in(value);
    } else if (key == "used_memory") {
      node.peak_bytes = amount_in(value);
    } else if (simdjson::dom::object values; value.get(values) == simdjson::SUCCESS) {
      if (const auto* const gpu_key = std::ranges::find(k_gpu_keys, key, &GpuKey::name); gpu_key != k_gpu_keys.end()) {
        read_gpu_values(values, *gpu_key, node.gpus);
      }
    }
  }
  return node;
}

void write_node_summary(const NodeSummary& node, JsonWriter& json) {
  const auto write = [&](std::string_view key, const std::optional<double>& amount) {
    if (amount) {
      json.real(key, *amount);
    }
  };
  write("total_time", node.cpu_seconds);
  write("used_memory", node.peak_bytes);
  for (const GpuKey& key : k_gpu_keys) {
    if (std::ranges::any_of(node.gpus, [&](const GpuSummary& gpu) { return (gpu.*key.member).has_value(); })) {
      json.object(key.name, [&] {
        for (const GpuSummary& gpu : node.gpus) {
          write(gpu.name, gpu.*key.member);
        }
      });
    }
  }
}

} // namespace

std::optional<MonitoringSummary> parse_summary(const std::string& json) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::object root;
  if (parser.parse(json).get(root) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  const auto whole = [](double number) -> int64_t { return std::llround(number); };
  MonitoringSummary summary;
  for (const auto [key, value] : root) {
    if (key == "start") {
      summary.start = amount_in(value).transform(whole);
    } else if (key == "total_time") {
      summary.seconds = amount_in(value).transform(whole);
    } else if (simdjson::dom::object nodes; key == "nodes" && value.get(nodes) == simdjson::SUCCESS) {
      for (const auto [name, node] : nodes) {
        if (simdjson::dom::object members; node.get(members) == simdjson::SUCCESS) {
          summary.nodes.push_back(read_node_summary(name, members));
        }
      }
    }
  }
  return summary;
}

std::string format_summary(const MonitoringSummary& summary) {
  JsonWriter json;
  json.object("", [&] {
    json.number("start", summary.start);
    json.number("total_time", summary.seconds);
    json.object("nodes", [&] {
      for (const NodeSummary& node : summary.nodes) {
        json.object(node.name, [&] { write_node_summary(node, json); });
      }
    });
  });
  return json.str();
}

std::string_view jobstats_payload(std::string_view admin_comment) {
  const size_t mark = admin_comment.find(k_jobstats_mark);
  if (mark == std::string_view::npos) {
    return {};
  }
  // Other tools of a site may add their text to the comment.
  const auto is_base64 = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '/' && c <= '9') || c == '+' || c == '=';
  };
  const std::string_view rest = admin_comment.substr(mark + k_jobstats_mark.size());
  const std::string_view payload(rest.begin(), std::ranges::find_if_not(rest, is_base64));
  return payload == "Short" || payload == "None" ? std::string_view() : payload;
}

std::optional<MonitoringSummary> decode_jobstats(std::string_view payload) {
  return decode_base64(payload)
      .and_then([](const std::string& bytes) { return gunzip(bytes, k_most_summary_bytes); })
      .and_then(parse_summary);
}

} // namespace tresor::model
