#pragma once

#include "sources/sacct_text/layout.hpp"
#include "sources/sink.hpp"

#include <map>
#include <string>
#include <string_view>

namespace tresor::sources::sacct_text {

enum class Remark {
  skipped_line,
  sacct_message,
  cut_value,
  malformed_value,
  value_out_of_range,
  guessed_split,
  continued_text,
  repeated_hour,
  skipped_hour,
  hour_off,
  no_seconds,
  no_last_line_end,
};

// Counts what was odd about a file's rows, for the summary.
class Remarks {
public:
  // `column` must outlive this object.
  void add(Remark remark, int64_t line, std::string_view column = "");
  void add(const Remarks& other);
  void report(const std::string& file_name, RecordSink& sink) const;

private:
  struct Occurrences {
    int64_t rows = 0;
    int64_t first_line = INT64_MAX;
  };

  std::map<std::pair<Remark, std::string_view>, Occurrences> m_occurrences;
};

// Says which reports need columns that the layout lacks, and which of its columns are not sacct's.
void report_columns(const Layout& layout, RecordSink& sink);

// Stores the release of Slurm if the header and first rows show it and none is known.
void report_release(const Layout& layout, std::string_view head, std::string_view cluster, RecordSink& sink);

} // namespace tresor::sources::sacct_text
