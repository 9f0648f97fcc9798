#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/hardware.hpp"
#include "slurm/hostlist.hpp"
#include "sources/controller/log_line.hpp"
#include "sources/controller/readers.hpp"

#include <algorithm>

#include <sys/stat.h>

namespace tresor {
namespace {

constexpr std::string_view k_started_on = " started on cluster ";
constexpr std::string_view k_mode_set = " active features set to: ";
constexpr size_t k_head_size = size_t{256} << 10;

std::string cluster_in(std::string_view head) {
  while (!head.empty()) {
    const std::string_view message = parse_log_line(take_until(head, '\n')).value_or(LogLine()).message;
    if (message.starts_with("slurmctld version ") && message.contains(k_started_on)) {
      const std::string_view name = message.substr(message.find(k_started_on) + k_started_on.size());
      return lower(name.substr(0, name.find_first_of(" (")));
    }
  }
  return "";
}

std::optional<FeatureChange> parse_mode_change(std::string_view message) {
  constexpr std::string_view k_nodes = ": nodes ";
  const size_t end = message.find(k_mode_set);
  const size_t start = message.substr(0, end).find(k_nodes);
  if (end == std::string_view::npos || start == std::string_view::npos) {
    return std::nullopt;
  }
  const std::vector<std::string_view> lead = words(message.substr(0, start));
  const std::string_view nodes = message.substr(start + k_nodes.size(), end - start - k_nodes.size());
  if (lead.empty() || lead.size() > 2 || !lead.back().contains("update_node") || !slurm::expand_hostlist(nodes)) {
    return std::nullopt;
  }
  return FeatureChange{0, std::string(nodes), std::string(message.substr(end + k_mode_set.size()))};
}

class LogReader {
public:
  LogReader(RecordSink& sink, std::string cluster)
      : m_sink(sink), m_cluster(std::move(cluster)), m_zone(sink.zone(m_cluster)) {}

  void add(const LogLine& line) {
    if (line.time) {
      record(moment_of(*line.time), line.message);
      return;
    }
    // The year is known only at the end, so these lines wait. A month far before the last one starts a year.
    constexpr int k_half_year = 6;
    const int years =
        m_last_yearless.year + (line.time_without_year.month + k_half_year < m_last_yearless.month ? 1 : 0);
    m_last_yearless = line.time_without_year;
    m_last_yearless.year = years;
    m_has_yearless = true;
    if (parse_job_event(line.message) || parse_mode_change(line.message)) {
      m_yearless.emplace_back(m_last_yearless, line.message);
    }
  }

  // The last line is taken to be the latest such date up to `written_by`.
  void date_yearless_lines(Instant written_by) {
    if (!m_has_yearless) {
      return;
    }
    CalendarTime last = m_last_yearless;
    last.year = to_calendar(m_zone.to_wall(written_by + k_day)).year;
    last.year -= m_zone.to_instant(last) > written_by + k_day ? 1 : 0;
    for (auto& [time, message] : m_yearless) {
      time.year += last.year - m_last_yearless.year;
      record(moment_of({to_wall_time(time), std::nullopt}), message);
    }
    m_sink.note(fmt::format("The log's times have no year, and its last line was taken to be of {}. If that is wrong, "
                            "give --as-of with a date soon after that line.",
                            last.year));
  }

  void finish() {
    m_sink.attest(m_latest);
    if (m_events == 0) {
      m_sink.note("The log shows no job starting; that needs slurmctld's log at SlurmctldDebug=info or above.");
    }
  }

  const Zone& zone() const { return m_zone; }

private:
  // Lines are nearly in order, which tells the two passes through a repeated hour apart.
  Instant moment_of(const WrittenTime& time) {
    constexpr int64_t k_disorder = 60;
    Instant moment = m_zone.to_instant(time);
    if (!time.offset_seconds && moment + k_disorder < m_previous) {
      moment = m_zone.readings(time.wall).later;
    }
    m_previous = moment;
    m_latest = std::max(m_latest, moment);
    return moment;
  }

  void record(Instant moment, std::string_view message) {
    if (const std::optional<JobEvent> event = parse_job_event(message)) {
      const std::string entry = fmt::format("{}:{}", moment, event->name);
      Job job;
      job.origin = origin::k_log;
      job.stub = 1;
      job.id = event->id;
      job.base_id = event->base_id != 0 ? Int(event->base_id) : std::nullopt;
      job.array_task = event->array_task;
      job.het_offset = event->het_offset;
      job.timeline = entry;
      m_sink.job(m_cluster, job, {});
      ++m_events;
    } else if (std::optional<FeatureChange> change = parse_mode_change(message)) {
      change->moment = moment;
      m_sink.fact(m_cluster, std::move(*change));
    }
  }

  RecordSink& m_sink;
  std::string m_cluster;
  const Zone& m_zone;
  Instant m_previous = 0;
  Instant m_latest = 0;
  int64_t m_events = 0;
  bool m_has_yearless = false;
  CalendarTime m_last_yearless; // Its year only counts the turns of the year.
  std::vector<std::pair<CalendarTime, std::string>> m_yearless;
};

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
  LogReader reader(sink, cluster_in(input.peek(k_head_size).substr(0, k_head_size)));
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
  reader.date_yearless_lines(written_by(input, options, reader.zone()));
  reader.finish();
}

} // namespace tresor
