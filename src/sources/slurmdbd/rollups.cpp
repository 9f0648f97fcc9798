#include "sources/slurmdbd/rollups.hpp"

#include "sources/latest_time.hpp"

namespace tresor::sources::slurmdbd {
namespace {

struct Subject {
  std::string_view name;
  std::string_view table;
  std::string_view older_id;
};
constexpr auto k_subjects = std::to_array<Subject>({{"cluster", "usage", ""},
                                                    {"association", "assoc_usage", "id_assoc"},
                                                    {"wckey", "wckey_usage", "id_wckey"},
                                                    {"qos", "qos_usage", ""}});

// The older names are those from before TRES, when only CPUs were counted.
void read_table(Rows& rows, const Subject& subject, std::string_view period, const std::string& cluster,
                TresNames& tres, RecordSink& sink) {
  std::vector<std::pair<Int model::Rollup::*, Column>> numbers{
      {&model::Rollup::allocated_seconds, rows.column("alloc_secs", "alloc_cpu_secs")}};
  if (subject.name == "cluster") {
    const Column planned = rows.column("plan_secs", "resv_secs");
    numbers.insert(numbers.end(), {{&model::Rollup::count, rows.column("count", "cpu_count")},
                                   {&model::Rollup::down_seconds, rows.column("down_secs", "down_cpu_secs")},
                                   {&model::Rollup::planned_down_seconds, rows.column("pdown_secs", "pdown_cpu_secs")},
                                   {&model::Rollup::idle_seconds, rows.column("idle_secs", "idle_cpu_secs")},
                                   {&model::Rollup::planned_seconds, planned ? planned : rows.column("resv_cpu_secs")},
                                   {&model::Rollup::overcommitted_seconds, rows.column("over_secs", "over_cpu_secs")}});
  } else {
    numbers.emplace_back(&model::Rollup::id, rows.column("id", subject.older_id));
  }
  if (subject.name == "qos") {
    numbers.emplace_back(&model::Rollup::qos_id, rows.column("id_alt"));
  }
  const Column start = rows.column("time_start");
  const Column tres_id = rows.column("id_tres");
  const Column changed = rows.column("mod_time");

  LatestTime latest;
  model::Rollup rollup{.subject = subject.name, .period = period};
  rows.for_each(sink, [&] {
    for (const auto& [member, column] : numbers) {
      rollup.*member = rows.bits(column);
    }
    rollup.start = rows.time(start).value_or(0);
    rollup.tres = tres.name(rows.bits(tres_id).value_or(1));
    latest.add(rows.time(changed));
    if (rollup.tres) {
      sink.rollup(cluster, rollup);
    }
  });
  sink.attest(latest.value());
}

} // namespace

void read_rollups(Database& database, const std::string& cluster, TresNames& tres, RecordSink& sink) {
  for (const Subject& subject : k_subjects) {
    for (const std::string_view period : {"hour", "day", "month"}) {
      const auto rows = database.rows_if_any(fmt::format("{}_{}_{}_table", cluster, subject.table, period));
      read_table(*rows, subject, period, cluster, tres, sink);
    }
  }
}

} // namespace tresor::sources::slurmdbd
