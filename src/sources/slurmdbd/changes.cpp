#include "sources/slurmdbd/changes.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "model/coverage.hpp"
#include "sources/current_facts.hpp"
#include "sources/slurmdbd/logged_renames.hpp"

namespace tresor::sources::slurmdbd {
namespace {

constexpr int64_t k_jobs_per_range = 4000;

// Beside the ranges with fresh rows, a sync compares this many others, those that have waited longest. That bounds the
// server's work however long the history is.
constexpr size_t k_ranges_per_turn = 64;

constexpr size_t k_most_held_batches = 3;
constexpr size_t k_most_held_steps = 40'000;
constexpr int64_t k_most_held_script_bytes = int64_t{32} << 20;

// Measurements are left out for speed: they arrive with the step's end.
constexpr std::string_view k_step_columns =
    "job_db_inx id_step state exit_code time_start time_end time_suspended user_sec";

std::string is_fresh_sql(Instant horizon) {
  return fmt::format("(time_end = 0 OR time_end >= {})", horizon);
}

bool is_unchanged(const Cursor& cursor, const std::string& stamp) {
  return !stamp.empty() && cursor.stamp == stamp;
}

// From the newest past time in the rows. The cheapest queries come first, and on a live database the first is enough.
Instant time_of_data(Session& session, const std::vector<std::string>& clusters, const SyncContext& context) {
  struct TimeColumn {
    std::string_view table;
    std::string_view column;
    std::string_view among = "TRUE";
  };
  constexpr auto k_signs = std::to_array<TimeColumn>({{"last_ran", "hourly_rollup"},
                                                      {"job", "time_end"},
                                                      {"job", "time_submit", "time_end = 0"},
                                                      {"job", "time_start", "time_end = 0"},
                                                      {"event", "time_start"},
                                                      {"event", "time_end"},
                                                      {"suspend", "time_start"},
                                                      {"suspend", "time_end"},
                                                      {"step", "time_start"},
                                                      {"step", "time_end"}});
  Instant latest = 0;
  for (const TimeColumn& sign : k_signs) {
    for (const std::string& cluster : clusters) {
      const auto table = session.tables().find(fmt::format("{}_{}_table", cluster, sign.table));
      if (table == session.tables().end() || !find_column(table->second, sign.column)) {
        continue;
      }
      // Steps have no index on their times, and only those of running jobs can be newer than the newest job's end.
      const std::string jobs = cluster + "_job_table";
      const std::string among =
          sign.table == "step" && session.tables().contains(jobs)
              ? fmt::format("job_db_inx IN (SELECT job_db_inx FROM {} WHERE time_end = 0)", quoted_name(jobs))
              : std::string(sign.among);
      const Int newest =
          session.connection().number(fmt::format("SELECT MAX({0}) FROM {1} WHERE {0} <= {2} AND {3}", sign.column,
                                                  quoted_name(table->first), context.clock, among));
      latest = std::max(latest, newest.value_or(0));
      if (latest != 0 && context.time_taken(latest) == context.clock) {
        return context.clock;
      }
    }
  }
  return context.time_taken(latest);
}

} // namespace

std::string Changes::Range::condition(std::string_view alias) const {
  return fmt::format("{}job_db_inx BETWEEN {} AND {}", alias, first, last);
}

Changes::Changes(Session& session, std::string cluster, const SyncContext& context, RecordSink& sink)
    : m_session(session), m_cluster(std::move(cluster)), m_context(context), m_sink(sink) {
  if (context.is_full) {
    sink.change_facts(m_cluster, [](model::WritableFacts& facts, Instant /*as_of*/) {
      for (const Cursor& cursor : facts.all<Cursor>()) {
        facts.erase(cursor);
      }
    });
  } else if (const model::Facts* facts = context.stored_facts(m_cluster)) {
    m_cursors = facts->all<Cursor>();
  }
}

Cursor Changes::cursor_of(const std::string& table) const {
  const auto found = std::ranges::find(m_cursors, table, &Cursor::table);
  return found != m_cursors.end() ? *found : Cursor{table, 0};
}

// It follows the data and not the clock, so that it waits for what slurmctld delivers after an outage.
Instant Changes::horizon_of(const std::string& table) {
  const Int newest = m_session.connection().number("SELECT MAX(time_end) FROM " + quoted_name(table));
  return std::max<Instant>(std::min(newest.value_or(0), m_context.clock) - k_hour, 1);
}

// `from` calls the table whose time_end counts `t`.
void Changes::add_checksums(Checksums& sums, const Cursor& cursor, Instant horizon, std::string_view checksum,
                            std::string_view from) {
  const auto rows = m_session.connection().select(fmt::format(
      "SELECT t.time_end BETWEEN 1 AND {}, t.time_end BETWEEN 1 AND {}, COUNT(*), SUM({}) FROM {} GROUP BY 1, 2",
      cursor.horizon.value_or(1) - 1, horizon - 1, checksum, from));
  while (rows->next()) {
    const int64_t sum = rows->bits(3).value_or(0);
    sums.old_settled += rows->bits(0) == 1 ? sum : 0;
    sums.new_settled += rows->bits(1) == 1 ? sum : 0;
    sums.rows += rows->bits(2).value_or(0);
    sums.fresh_rows += rows->bits(1) == 1 ? 0 : rows->bits(2).value_or(0);
  }
}

std::unique_ptr<Rows> Changes::rows(const std::string& table) {
  log_step("Reading {}", table);
  if (table == k_transaction_table) {
    return new_user_changes(table);
  }
  const bool is_events = table.ends_with("_event_table");
  if (!is_events && !has_column(table, "alloc_secs") && !has_column(table, "alloc_cpu_secs")) {
    return m_session.stream(table, "");
  }
  if (is_unchanged(cursor_of(table), m_session.stamp({table}))) {
    return std::make_unique<Rows>();
  }
  return is_events ? changed_events(table) : changed_rollups(table);
}

// The log only grows, and has no index on the action. Here the cursor's horizon is the last id that was read.
std::unique_ptr<Rows> Changes::new_user_changes(const std::string& table) {
  const int64_t last_read = cursor_of(table).horizon.value_or(0);
  const int64_t last = m_session.connection().number("SELECT MAX(id) FROM " + quoted_name(table)).value_or(0);
  if (last == last_read) {
    return std::make_unique<Rows>();
  }
  m_sink.fact(m_cluster, Cursor{.table = table, .first_key = 0, .horizon = last});
  return m_session.stream(
      table, fmt::format("WHERE id > {} AND action = {}", last < last_read ? 0 : last_read, k_modify_users));
}

std::unique_ptr<Rows> Changes::changed_events(const std::string& table) {
  const Cursor cursor = cursor_of(table);
  const Instant horizon = horizon_of(table);
  Checksums sums;
  add_checksums(sums, cursor, horizon, m_session.checksum_sql(table, "t"), quoted_name(table) + " t");
  m_sink.fact(m_cluster, Cursor{table, 0, m_session.stamp({table}), 0, horizon, sums.new_settled});
  return m_session.stream(table, cursor.checksum == sums.old_settled ? "WHERE " + is_fresh_sql(*cursor.horizon) : "");
}

// Only the rollup writes these tables, one pass after another, so here mod_time can be trusted, and the newest pass
// tells whether anything is new. Where mod_time has an index, the server reads no more than that pass.
std::unique_ptr<Rows> Changes::changed_rollups(const std::string& table) {
  const Cursor cursor = cursor_of(table);
  const std::string_view measure = has_column(table, "alloc_secs") ? "alloc_secs" : "alloc_cpu_secs";
  if (!cursor.horizon && has_column(table, "mod_time")) {
    return all_rollups(table, measure);
  }
  // A database that was restored has nothing as new as the cursor.
  for (const Instant since : {cursor.horizon.value_or(0), Instant{0}}) {
    const auto pass = m_session.connection().select(
        fmt::format("SELECT mod_time, CRC32(CONCAT_WS('|', mod_time, COUNT(*), SUM({}))) FROM {} "
                    "WHERE mod_time >= {} GROUP BY mod_time ORDER BY mod_time DESC LIMIT 1",
                    measure, quoted_name(table), since));
    if (pass->next()) {
      const Cursor latest{table, 0, m_session.stamp({table}), 0, pass->time(0), pass->bits(1)};
      m_sink.fact(m_cluster, latest);
      const Instant from = std::min(cursor.horizon.value_or(0), *latest.horizon);
      return cursor.checksum == latest.checksum ? std::make_unique<Rows>()
                                                : m_session.stream(table, fmt::format("WHERE mod_time >= {}", from));
    }
  }
  return std::make_unique<Rows>();
}

// Finds the newest pass and its checksum among the rows, which spares the server a scan.
std::unique_ptr<Rows> Changes::all_rollups(const std::string& table, std::string_view measure) {
  struct Pass {
    Instant time = 0;
    int64_t rows = 0;
    __uint128_t sum = 0;
  };
  const auto newest = std::make_shared<Pass>();
  m_sink.change_facts(m_cluster,
                      [newest, table, stamp = m_session.stamp({table})](model::WritableFacts& facts, Instant as_of) {
                        if (newest->rows > 0) {
                          facts.put(Cursor{table, 0, stamp, 0, newest->time,
                                           crc32_of(fmt::format("{}|{}|{}", newest->time, newest->rows, newest->sum))},
                                    as_of);
                        }
                      });
  const ColumnNames& names = tables().at(table);
  return m_session.stream(table, "",
                          [newest, time = *find_column(names, "mod_time"),
                           amount = *find_column(names, measure)](std::span<const Text> cells) {
                            const Instant moment = parse_int(cells[time].value_or("")).value_or(0);
                            if (moment > newest->time) {
                              *newest = {.time = moment};
                            }
                            if (moment == newest->time) {
                              newest->rows += 1;
                              newest->sum += parse_unsigned(cells[amount].value_or("")).value_or(0);
                            }
                          });
}

std::vector<Changes::Range> Changes::stored_ranges() const {
  std::vector<Range> ranges;
  for (const Cursor& cursor : m_cursors) {
    if (cursor.table == m_jobs) {
      ranges.push_back({cursor, static_cast<uint64_t>(*cursor.first_key), UINT64_MAX});
    }
  }
  if (ranges.empty()) {
    ranges.push_back({{m_jobs, 0}, 0, UINT64_MAX});
  }
  std::ranges::sort(ranges, {}, &Range::first);
  for (size_t place = 1; place < ranges.size(); ++place) {
    ranges[place - 1].last = ranges[place].first - 1;
  }
  return ranges;
}

void Changes::choose_due(std::vector<Range>& ranges, const std::string& stamp) {
  Instant horizon = 0;
  std::vector<Range*> waiting;
  for (Range& range : ranges) {
    horizon = std::max(horizon, range.cursor.horizon.value_or(0));
    if (!is_unchanged(range.cursor, stamp)) {
      range.is_due = range.cursor.fresh_rows != 0 || range.last == UINT64_MAX;
      waiting.push_back(&range);
    }
  }
  if (waiting.size() > k_ranges_per_turn) {
    // time_end has an index. This finds late rows, whose SLUID may lie in any range.
    const auto keys = m_session.connection().stream(
        fmt::format("SELECT job_db_inx FROM {} WHERE {}", quoted_name(m_jobs), is_fresh_sql(horizon)));
    while (keys->next()) {
      Range& range =
          *(std::ranges::upper_bound(ranges, static_cast<uint64_t>(keys->bits(0).value_or(0)), {}, &Range::first) - 1);
      range.is_due = !is_unchanged(range.cursor, stamp);
    }
  }
  std::erase_if(waiting, [](const Range* range) { return range->is_due; });
  std::ranges::stable_sort(waiting, {}, [](const Range* range) { return range->cursor.turn; });
  for (Range* range : std::span(waiting).first(std::min(waiting.size(), k_ranges_per_turn))) {
    range->is_due = true;
  }
}

void Changes::for_each_batch(const std::string& /*cluster*/, const OnBatch& on_batch) {
  try {
    if (tables().contains(m_jobs)) {
      read_ranges(on_batch);
    }
  } catch (...) {
    m_mappings.clear(); // Waits for the threads, which use what the caller is about to destroy.
    throw;
  }
  wait_for_mappings();
}

void Changes::read_ranges(const OnBatch& on_batch) {
  std::vector<Range> ranges = stored_ranges();
  Cursor latest{
      .table = m_jobs, .stamp = m_session.stamp({m_jobs, m_steps, m_suspensions}), .horizon = horizon_of(m_jobs)};
  for (const Range& range : ranges) {
    latest.turn = std::max(latest.turn.value_or(0), range.cursor.turn.value_or(0) + 1);
  }
  choose_due(ranges, *latest.stamp);
  log_step("Comparing {} of {} ranges of jobs", std::ranges::count(ranges, true, &Range::is_due), ranges.size());

  for (Range& range : ranges) {
    if (!range.is_due) {
      // Nothing has changed, but a running job counts only up to when it was last seen.
      if (range.cursor.fresh_rows != 0) {
        read_fresh(range, k_max_time, on_batch);
      }
      continue;
    }
    while (const Int next = m_session.connection().number(
               fmt::format("SELECT job_db_inx FROM {} WHERE {} ORDER BY 1 LIMIT 1 OFFSET {}", quoted_name(m_jobs),
                           range.condition(), k_jobs_per_range))) {
      compare_and_read({range.cursor, range.first, static_cast<uint64_t>(*next) - 1}, latest, on_batch);
      range = {Cursor(), static_cast<uint64_t>(*next), range.last};
    }
    compare_and_read(range, latest, on_batch);
  }
}

void Changes::compare_and_read(const Range& range, Cursor latest, const OnBatch& on_batch) {
  latest.first_key = static_cast<int64_t>(range.first);
  if (!range.cursor.checksum) {
    read_new(range, std::move(latest), on_batch);
    return;
  }
  Checksums sums;
  const std::string jobs = quoted_name(m_jobs) + " t";
  add_checksums(sums, range.cursor, *latest.horizon, m_session.checksum_sql(m_jobs, "t"),
                jobs + " WHERE " + range.condition());
  const int64_t job_count = sums.rows;
  for (const auto& [table, columns] :
       {std::pair(m_steps, k_step_columns), std::pair(m_suspensions, std::string_view())}) {
    if (tables().contains(table)) {
      add_checksums(sums, range.cursor, *latest.horizon, m_session.checksum_sql(table, "s", columns),
                    fmt::format("{} s STRAIGHT_JOIN {} ON s.job_db_inx = t.job_db_inx WHERE {}", quoted_name(table),
                                jobs, range.condition("s.")));
    }
  }
  if (range.cursor.checksum == sums.old_settled) {
    read_fresh(range, *range.cursor.horizon, on_batch);
  } else {
    log_step("Reading {} jobs from row {}", job_count, range.first);
    read_jobs_where(range.condition(), on_batch);
  }
  latest.checksum = sums.new_settled;
  latest.fresh_rows = sums.fresh_rows;
  m_sink.fact(m_cluster, std::move(latest));
}

void Changes::read_new(const Range& range, Cursor latest, const OnBatch& on_batch) {
  log_step("Reading the jobs from row {}", range.first);
  const auto checksum = std::make_shared<RangeChecksum>(*latest.horizon);
  const auto read_and_note = [this, &on_batch, checksum, cursor = std::move(latest)](const JobTables& batch) mutable {
    on_batch(batch);
    cursor.checksum = checksum->sum_of_settled();
    cursor.fresh_rows = checksum->fresh_jobs();
    m_sink.fact(m_cluster, cursor);
  };
  read_jobs_where(range.condition(), read_and_note, checksum.get());
}

void Changes::read_fresh(const Range& range, Instant horizon, const OnBatch& on_batch) {
  const auto rows = m_session.connection().select(fmt::format(
      "SELECT job_db_inx FROM {} WHERE {} AND {}", quoted_name(m_jobs), range.condition(), is_fresh_sql(horizon)));
  std::vector<uint64_t> keys;
  while (rows->next()) {
    keys.push_back(static_cast<uint64_t>(rows->bits(0).value_or(0)));
  }
  if (!keys.empty()) {
    read_jobs_where(fmt::format("job_db_inx IN ({})", fmt::join(keys, ",")), on_batch);
  }
}

// A batch that is small enough to hold is mapped on another thread, while the server works on the next.
void Changes::read_jobs_where(const std::string& condition, const OnBatch& on_batch, RangeChecksum* checksum) {
  const std::string clauses = fmt::format("WHERE {} ORDER BY job_db_inx", condition);
  const std::string script_table = m_cluster + "_job_script_table";
  const std::string their_scripts =
      fmt::format("WHERE hash_inx IN (SELECT script_hash_inx FROM {} WHERE {})", quoted_name(m_jobs), condition);
  const auto script_bytes = [&] {
    return m_session.connection().number(
        fmt::format("SELECT SUM(LENGTH(batch_script)) FROM {} {}", quoted_name(script_table), their_scripts));
  };
  const auto observer = [&](const std::string& table, std::string_view columns) {
    return checksum != nullptr ? checksum->observer(m_session, table, columns, table == m_jobs) : nullptr;
  };
  auto jobs = m_session.select(m_jobs, clauses, observer(m_jobs, ""));
  auto suspensions = m_session.select(m_suspensions, clauses, observer(m_suspensions, ""));
  std::unique_ptr<Rows> steps;
  if (!m_has_many_steps && (!has_column(script_table, "batch_script") || script_bytes() <= k_most_held_script_bytes)) {
    steps = m_session.select(m_steps, fmt::format("{} LIMIT {}", clauses, k_most_held_steps + 1),
                             observer(m_steps, k_step_columns));
    m_has_many_steps = steps->held_count() > k_most_held_steps;
  }
  if (!steps || m_has_many_steps) {
    steps = nullptr;
    wait_for_mappings();
    const auto scripts = m_session.stream(script_table, their_scripts + " ORDER BY hash_inx");
    on_batch({*jobs, *suspensions, *scripts,
              [&] { return m_session.stream(m_steps, clauses, observer(m_steps, k_step_columns)); }});
    return;
  }
  auto scripts = m_session.select(script_table, their_scripts + " ORDER BY hash_inx");
  wait_for_mappings(k_most_held_batches - 1);
  m_mappings.push_back(
      std::async(std::launch::async, [this, on_batch, jobs = std::move(jobs), suspensions = std::move(suspensions),
                                      scripts = std::move(scripts), steps = std::move(steps)]() mutable {
        const std::scoped_lock lock(m_mapping_mutex);
        on_batch({*jobs, *suspensions, *scripts, [&] { return std::move(steps); }});
      }));
}

void Changes::wait_for_mappings(size_t most_left) {
  for (; m_mappings.size() > most_left; m_mappings.pop_front()) {
    m_mappings.front().get();
  }
}

SyncResult sync_database(const Server& server, const SyncContext& context, RecordSink& sink) {
  log_step("Connecting to {}", server.address());
  Session session(server, context.clock);
  const std::vector<std::string> clusters = cluster_names(session.tables());
  if (clusters.empty()) {
    throw Error("the database {} has none of slurmdbd's tables, or {} may not read them", server.address(),
                printable(server.user));
  }
  SyncResult result{.taken = time_of_data(session, clusters, context)};
  for (const std::string& cluster : context.choose_from(clusters)) {
    log_step("Syncing {} from the database", cluster);
    Changes changes(session, cluster, context, sink);
    read_cluster(changes, cluster, context.scratch_directory, sink);
    give_followed(sink, cluster);
    give_sync_property(sink, cluster, model::k_jobs_hidden_property, "no");

    // A first sync leaves it to the jobs to show where the history begins. So does one after a wrong clock.
    SyncedCluster synced{.name = cluster, .purged_before = k_max_time};
    const Instant last_sync = changes.is_first() ? 0 : last_followed(*context.stored_facts(cluster));
    if (last_sync != 0 && last_sync <= context.clock) {
      synced = {.name = cluster, .from = last_sync};
    }
    synced.sees_all_jobs = session.tables().contains(cluster + "_job_table");
    result.clusters.push_back(std::move(synced));
  }
  return result;
}

} // namespace tresor::sources::slurmdbd
