#include "sources/controller/log_reader.hpp"

#include "base/text.hpp"
#include "model/hardware.hpp"
#include "slurm/hostlist.hpp"

#include <fmt/format.h>

namespace tresor::sources {
namespace {

constexpr std::string_view k_mode_set = " active features set to: ";

std::optional<model::FeatureChange> parse_mode_change(std::string_view message) {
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
  return model::FeatureChange{0, std::string(nodes), std::string(message.substr(end + k_mode_set.size()))};
}

} // namespace

LogReader::LogReader(RecordSink& sink, std::string_view cluster, Instant previous)
    : m_sink(sink), m_cluster(cluster), m_zone(sink.zone(cluster)), m_previous(previous) {}

void LogReader::add(const LogLine& line) {
  if (line.time) {
    record(moment_of(*line.time), line.message);
    return;
  }
  // The year is known only at the end, so these lines wait. A month before the last one starts a year, unless the
  // line is only a little out of order at midnight.
  const CalendarTime last = m_last_yearless.value_or(line.time_without_year);
  m_last_yearless = line.time_without_year;
  m_last_yearless->year = last.year;
  if (std::to_underlying(to_wall_time(*m_last_yearless)) + (2 * k_day) < std::to_underlying(to_wall_time(last))) {
    ++m_last_yearless->year;
  }
  if (parse_job_event(line.message) || parse_mode_change(line.message)) {
    m_yearless.emplace_back(*m_last_yearless, line.message);
  }
}

std::optional<int> LogReader::finish(Instant written_by) {
  std::optional<int> year;
  if (m_last_yearless) {
    CalendarTime last = *m_last_yearless;
    last.year = to_calendar(m_zone.to_wall(written_by + k_day)).year;
    year = last.year - (m_zone.to_instant(last) > written_by + k_day ? 1 : 0);
    for (auto& [time, message] : m_yearless) {
      time.year += *year - m_last_yearless->year;
      record(moment_of({to_wall_time(time), std::nullopt}), message);
    }
  }
  m_sink.attest(m_previous);
  return year;
}

// Lines are nearly in order, which tells the two passes through a repeated hour apart.
Instant LogReader::moment_of(const WrittenTime& time) {
  constexpr int64_t k_disorder = 60;
  const Instant earlier = m_zone.to_instant(time);
  const bool is_second_pass = !time.offset_seconds && earlier + k_disorder < m_previous;
  return m_previous = is_second_pass ? m_zone.readings(time.wall).later : earlier;
}

void LogReader::record(Instant moment, std::string_view message) {
  if (const std::optional<JobEvent> event = parse_job_event(message)) {
    const std::string entry = fmt::format("{}:{}", moment, event->name);
    model::Job job;
    job.origin = model::origin::k_log;
    job.stub = 1;
    job.id = event->id;
    job.base_id = event->base_id != 0 ? Int(event->base_id) : std::nullopt;
    job.array_task = event->array_task;
    job.het_offset = event->het_offset;
    job.timeline = entry;
    m_sink.job(m_cluster, job, {});
    m_has_events = true;
  } else if (std::optional<model::FeatureChange> change = parse_mode_change(message)) {
    change->moment = moment;
    m_sink.fact(m_cluster, std::move(*change));
  }
}

} // namespace tresor::sources
