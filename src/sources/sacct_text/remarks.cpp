#include "sources/sacct_text/remarks.hpp"

#include "model/accounting.hpp"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

namespace tresor::sources::sacct_text {
namespace {

std::string sentence(Remark remark, int64_t count, std::string_view columns) {
  const std::string rows = counted(count, "row");
  switch (remark) {
  case Remark::skipped_line:
    return fmt::format("skipped {} outside the table", counted(count, "line"));
  case Remark::sacct_message:
    return fmt::format("skipped {} from sacct itself; check that the export is complete", counted(count, "message"));
  case Remark::cut_value:
    return fmt::format("sacct cut {} short, so what is missing there is unknown; export with sacct -P, or widen a "
                       "column as in -o AllocTRES%200",
                       columns);
  case Remark::malformed_value:
    return fmt::format("some values of {} are in no form that sacct prints, and are left unknown", columns);
  case Remark::value_out_of_range:
    return fmt::format("some values of {} are negative or far too large, and are left unknown", columns);
  case Remark::guessed_split:
    return fmt::format("in {}, free text holds the delimiter and the likeliest split was taken for {}; "
                       "sacct --delimiter='^|^' avoids the guess",
                       rows, columns);
  case Remark::continued_text:
    return fmt::format("in {}, the lines that follow were taken as part of {}", rows, columns);
  case Remark::repeated_hour:
    return fmt::format("in {}, a clock change leaves the run's length in doubt and the shorter was taken; export "
                       "Elapsed too, or set SLURM_TIME_FORMAT=%s",
                       rows);
  case Remark::skipped_hour:
    return fmt::format("in {}, a time lies in the hour that a clock change skips; check --tz", rows);
  case Remark::hour_off:
    return fmt::format("in {}, Elapsed is one hour off the time from Start to End; check --tz", rows);
  case Remark::no_seconds:
    return "times have lost their seconds, so they will not match those of an exact export";
  case Remark::no_last_line_end:
    return fmt::format("the last line has no line end; if the file was cut off, its {} is incomplete", columns);
  }
  return "";
}

struct Need {
  std::string_view any_of;
  std::string_view needed_for;
};

constexpr auto k_needs = std::to_array<Need>({
    {"Start", "reports on a period"},
    {"Elapsed ElapsedRaw End", "all usage"},
    {"AllocCPUS NCPUS AllocTRES CPUTime CPUTimeRAW", "CPU usage"},
    {"AllocTRES", "GPUs, memory and billing"},
    {"User UID", "usage by user"},
    {"Account", "usage by account and the bank"},
    {"Submit", "waits, and telling requeued runs apart"},
    {"NodeList", "utilization by hardware"},
    {"Constraints", "features"},
    {"TotalCPU UserCPU MaxRSS TRESUsageInTot TRESUsageInMax", "efficiency"},
});

// Only a list of nearly all fields shows which ones a release lacks.
std::string_view release_of(const Layout& layout, std::string_view head) {
  constexpr size_t k_nearly_all = 100;
  if (layout.has("OriginalSLUID")) {
    return "26.05";
  }
  if (layout.columns.size() < k_nearly_all || layout.has("SegmentSize")) {
    return "";
  }
  const bool misspells = head.contains("StartRecieved");
  if (layout.has("StdIn")) {
    return layout.has("SLUID") ? "24.11" : "24.05";
  }
  if (layout.has("Planned")) {
    if (misspells) {
      return "23.02";
    }
    return head.contains("StartReceived") ? "23.11" : "";
  }
  return misspells ? "22.05" : "";
}

} // namespace

void Remarks::add(Remark remark, int64_t line, std::string_view column) {
  Occurrences& seen = m_occurrences[{remark, column}];
  seen = {seen.rows + 1, std::min(seen.first_line, line)};
}

void Remarks::add(const Remarks& other) {
  for (const auto& [key, more] : other.m_occurrences) {
    Occurrences& seen = m_occurrences[key];
    seen = {seen.rows + more.rows, std::min(seen.first_line, more.first_line)};
  }
}

void Remarks::report(const std::string& file_name, RecordSink& sink) const {
  for (auto next = m_occurrences.begin(); next != m_occurrences.end();) {
    const Remark remark = next->first.first;
    Occurrences sum;
    std::vector<std::string> columns;
    for (; next != m_occurrences.end() && next->first.first == remark; ++next) {
      sum = {sum.rows + next->second.rows, std::min(sum.first_line, next->second.first_line)};
      columns.push_back(printable(next->first.second));
    }
    sink.note(fmt::format("{}:{}: {}.", file_name, sum.first_line,
                          sentence(remark, sum.rows, fmt::to_string(fmt::join(columns, ", ")))));
  }
}

void report_columns(const Layout& layout, RecordSink& sink) {
  const auto has_any = [&](std::string_view names) {
    return std::ranges::any_of(words(names), [&](std::string_view name) { return layout.has(name); });
  };
  // CPUTime is the product of the two.
  const bool implies_elapsed = has_any("CPUTime CPUTimeRAW") && has_any("AllocCPUS NCPUS AllocTRES");
  std::vector<std::string> lacking;
  for (const Need& need : k_needs) {
    const std::string_view usual = split_once(need.any_of, ' ').first;
    if (!has_any(need.any_of) && !(usual == "Elapsed" && implies_elapsed)) {
      lacking.push_back(fmt::format("{} (for {})", usual, need.needed_for));
    }
  }
  if (!lacking.empty()) {
    sink.note(fmt::format("The export lacks {}. Add them to sacct -o, or use -o ALL.", fmt::join(lacking, ", ")));
  }
  for (const Column& column : layout.columns) {
    if (!column.is_known && !column.name.empty()) {
      sink.note(fmt::format("The column {} is not one of sacct's, and was ignored.", in_quotes(column.name)));
    }
  }
}

void report_release(const Layout& layout, std::string_view head, std::string_view cluster, RecordSink& sink) {
  const std::string_view release = release_of(layout, head);
  if (release.empty()) {
    return;
  }
  sink.change_facts(cluster, [release](model::WritableFacts& facts, Instant as_of) {
    if (!model::find_property(facts, model::property::k_slurm_release)) {
      facts.put(model::Property{std::string(model::property::k_slurm_release), std::string(release)}, as_of);
    }
  });
}

} // namespace tresor::sources::sacct_text
