#include "store/segments/computed_columns.hpp"

#include "model/duration_buckets.hpp"
#include "model/wait.hpp"
#include "store/segments/segment_choice.hpp"

#include <fmt/ranges.h>

namespace tresor::store {
namespace {

int64_t bucket_of_duration(int64_t seconds) {
  const std::span later = std::span(model::k_duration_buckets).subspan(1);
  return std::ranges::upper_bound(later, seconds, {}, &model::DurationBucket::from_seconds) - later.begin();
}

std::string bucket_sql(const std::string& condition, const std::string& seconds) {
  std::string sql = fmt::format("CASE WHEN NOT coalesce({} AND {} IS NOT NULL, false) THEN NULL", condition, seconds);
  for (size_t next = 1; next < model::k_duration_buckets.size(); ++next) {
    sql += fmt::format(" WHEN {} < {} THEN {}", seconds, model::k_duration_buckets.at(next).from_seconds, next - 1);
  }
  return fmt::format("({} ELSE {} END)::BIGINT", sql, model::k_duration_buckets.size() - 1);
}

} // namespace

bool is_computed(model::JobColumn column) {
  return column->number == &model::Job::wall_time_bucket || column->number == &model::Job::wait_bucket;
}

const model::JobColumns& sources_of_computed_columns() {
  using model::Job;
  static const model::JobColumns columns{&Job::started, &Job::run_seconds, &Job::submit, &Job::suspect,
                                         &Job::run_start};
  return columns;
}

Int computed_value(const model::Job& job, model::JobColumn column) {
  if (job.started != 1) {
    return std::nullopt;
  }
  if (column->number == &model::Job::wall_time_bucket) {
    return job.run_seconds.transform(bucket_of_duration);
  }
  const bool is_doubted = job.suspect && std::ranges::contains(model::causes_of_unknown_waits(), *job.suspect);
  return job.submit > 0 && job.run_start && !is_doubted ? Int(bucket_of_duration(*job.run_start - *job.submit)) : Int();
}

std::string computed_column_sql(const Segment& segment, model::JobColumn column) {
  using model::Job;
  const auto stored = [&](model::JobColumn source) {
    return has_column(segment, source) ? fmt::format("\"{}\"", source->name)
                                       : std::string(source->number != nullptr ? "NULL::BIGINT" : "NULL::VARCHAR");
  };
  const std::string has_started = stored(&Job::started) + " = 1";
  if (column->number == &Job::wall_time_bucket) {
    return bucket_sql(has_started, stored(&Job::run_seconds));
  }
  return bucket_sql(fmt::format("{} AND {} > 0 AND coalesce({}, '') NOT IN ('{}')", has_started, stored(&Job::submit),
                                stored(&Job::suspect), fmt::join(model::causes_of_unknown_waits(), "', '")),
                    fmt::format("({} - {})", stored(&Job::run_start), stored(&Job::submit)));
}

} // namespace tresor::store
