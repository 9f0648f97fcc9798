#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sources/controller/log_reader.hpp"
#include "sources/controller/readers.hpp"

#include <algorithm>

#include <sys/stat.h>

namespace tresor::sources {
namespace {

constexpr std::string_view k_started_on = " started on cluster ";
constexpr size_t k_log_head_size = size_t{256} << 10;

std::string cluster_in_log(std::string_view head) {
  while (!head.empty()) {
    const std::string_view message = parse_log_line(take_until(head, '\n')).value_or(LogLine()).message;
    if (message.starts_with("slurmctld version ") && message.contains(k_started_on)) {
      const std::string_view name = message.substr(message.find(k_started_on) + k_started_on.size());
      return lower(name.substr(0, name.find_first_of(" (")));
    }
  }
  return "";
}

Instant written_by(const Input& input, const ReadOptions& options, const Zone& zone) {
  if (options.as_of) {
    return parse_moment(*options.as_of, zone);
  }
  struct stat status{};
  return stat(input.path().c_str(), &status) == 0 ? std::min<Instant>(status.st_mtime, now()) : now();
}

} // namespace

bool is_controller_log(std::string_view head, const ReadOptions& /*options*/) {
  constexpr int k_lines = 5;
  for (int count = 0; count < k_lines && !head.empty(); ++count) {
    const std::string_view line = take_until(head, '\n');
    const auto [stamp, message] = split_once(line, ']');
    const bool has_processor_time =
        stamp.starts_with('[') && parse_int(trim(stamp.substr(1))) && message.starts_with(' ');
    if (has_processor_time || parse_log_line(line)) {
      return true;
    }
  }
  return false;
}

void read_controller_log(Input& input, const ReadOptions& options, RecordSink& sink) {
  const std::string cluster = cluster_in_log(input.peek(k_log_head_size).substr(0, k_log_head_size));
  LogReader reader(sink, cluster);
  bool has_dates = false;
  while (const std::optional<std::string_view> text = input.line()) {
    // A line that is still being written may end in the middle of a job's id.
    const bool may_be_cut = input.line_is_unterminated() && text->contains("Time limit exhausted");
    if (const std::optional<LogLine> line = parse_log_line(*text); line && !may_be_cut) {
      reader.add(*line);
      has_dates = true;
    }
  }
  if (!has_dates) {
    throw Error("{}: its lines have no dates; with LogTimeFormat=clock, Slurm logs processor time", input.name());
  }
  if (const std::optional<int> year = reader.finish(written_by(input, options, sink.zone(cluster)))) {
    sink.note(fmt::format("The log's times have no year, and its last line was taken to be of {}. If that is wrong, "
                          "give --as-of with a date soon after that line.",
                          *year));
  }
  if (!reader.has_events()) {
    sink.note("The log shows no job starting; that needs slurmctld's log at SlurmctldDebug=info or above.");
  }
}

} // namespace tresor::sources
