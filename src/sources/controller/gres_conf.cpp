#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"
#include "sources/controller/conf_lines.hpp"
#include "sources/controller/descriptions.hpp"
#include "sources/controller/readers.hpp"

#include <algorithm>

namespace tresor::sources {
namespace {

std::vector<std::string> names_in(const ConfLine& line, std::string_view key, std::string_view otherwise) {
  const std::string_view list = line.keys.get(key).value_or(otherwise);
  std::optional<std::vector<std::string>> names = slurm::expand_hostlist(list);
  if (!names || names->size() > k_most_nodes) {
    throw Error("{} is {}, which is not a list of at most {} names", key, in_quotes(list), k_most_nodes);
  }
  return std::move(*names);
}

// MultipleFiles names the files of one device.
int64_t devices_in(const ConfLine& line) {
  const Text text = line.keys.get("Count");
  const Int count = text ? slurm::parse_scaled(*text) : std::ssize(names_in(line, "File", "one"));
  if (!count || std::cmp_greater(*count, k_most_nodes)) {
    throw Error("Count is {}, which is not a number of GPUs", in_quotes(*text));
  }
  return *count;
}

} // namespace

bool is_gres_conf(std::string_view head, const ReadOptions& /*options*/) {
  const std::vector<ConfLine> lines = leading_conf_lines(head);
  const auto is_gres = [](const ConfLine& line) {
    return !line.keys.get("JobId") && (line.keys.get("Name") || line.keys.get("AutoDetect"));
  };
  return std::ranges::any_of(lines, is_gres) &&
         std::ranges::all_of(lines, [&](const ConfLine& line) { return is_gres(line) || line.first_key == "include"; });
}

void read_gres_conf(Input& input, const ReadOptions& /*options*/, RecordSink& sink) {
  std::map<std::string, slurm::GpuCounts> gpus;
  read_conf_lines(input, sink, [&](const ConfLine& line) {
    if (equals_ignoring_case(line.keys.get("Name").value_or(""), "gpu")) {
      const slurm::GpuCount entry{std::string(line.keys.get("Type").value_or("")), devices_in(line)};
      for (const std::string& node : names_in(line, "NodeName", model::subject::k_every_node)) {
        if (gpus.size() == k_most_nodes && !gpus.contains(node)) {
          throw Error("this makes more than {} nodes", with_commas(k_most_nodes));
        }
        gpus[node].push_back(entry);
      }
    }
  });
  model::DescriptionsByName described;
  for (const auto& [node, counts] : gpus) {
    described[node].set("Gpus", format_gpus(counts));
  }
  if (described.empty()) {
    sink.note("gres.conf lists no GPUs; where Slurm detects them, 'scontrol show node' gives their types.");
  }
  sink.change_facts("", [described = std::move(described)](model::WritableFacts& facts, Instant as_of) {
    model::record_descriptions(facts, model::subject::k_gres, model::DescriptionSource::file, as_of, described);
  });
}

} // namespace tresor::sources
