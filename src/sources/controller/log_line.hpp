// One line of slurmctld.log, of Slurm 17.02 to 26.05.
#pragma once

#include "base/time.hpp"
#include "model/job.hpp"

namespace tresor::sources {

struct LogLine {
  // The formats short and thread_id, and syslog's, have no year.
  std::optional<WrittenTime> time;
  CalendarTime time_without_year;
  std::string_view message;
};

// Nothing for a line without a date.
std::optional<LogLine> parse_log_line(std::string_view line);

struct JobEvent {
  std::string_view name; // From model/timeline.hpp.
  int64_t id = 0;
  int64_t base_id = 0; // 0 if the line gives only the raw id.
  Int array_task;
  Int het_offset;
};

// Nothing for a message that does not bear on CONFIGURING.
std::optional<JobEvent> parse_job_event(std::string_view message);

} // namespace tresor::sources
