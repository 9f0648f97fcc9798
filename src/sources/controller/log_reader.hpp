#pragma once

#include "sources/controller/log_line.hpp"
#include "sources/sink.hpp"

#include <string>
#include <vector>

namespace tresor::sources {

// Hands the events in the lines of a controller's log to a sink.
class LogReader {
public:
  // `previous` is the time of the line before the first, if that is known.
  LogReader(RecordSink& sink, std::string_view cluster, Instant previous = 0);

  void add(const LogLine& line);

  // Where lines have no year, the last is taken to be of the latest such date up to `written_by`. Returns that year.
  std::optional<int> finish(Instant written_by);

  bool has_events() const { return m_has_events; }
  Instant last_moment() const { return m_previous; }

private:
  Instant moment_of(const WrittenTime& time);
  void record(Instant moment, std::string_view message);

  RecordSink& m_sink;
  std::string m_cluster;
  const Zone& m_zone;
  Instant m_previous;
  bool m_has_events = false;
  std::optional<CalendarTime> m_last_yearless; // Its year only counts the turns of the year.
  std::vector<std::pair<CalendarTime, std::string>> m_yearless;
};

} // namespace tresor::sources
