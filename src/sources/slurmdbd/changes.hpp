// Finds what has changed in a cluster's tables since the last sync, without trusting mod_time.
//
// A row is *settled* once it has ended before the horizon, an hour before the newest end in its table. Other rows are
// *fresh*, and are read again each time. For the settled ones the store keeps a checksum, which the server recomputes:
// where it differs they are read again too. Jobs have a checksum for each range of job_db_inx.
#pragma once

#include "sources/following.hpp"
#include "sources/slurmdbd/database.hpp"
#include "sources/slurmdbd/range_checksum.hpp"

#include <deque>
#include <future>
#include <mutex>

namespace tresor::sources::slurmdbd {

// Where the reading of a table, or of a range of jobs, stands.
struct Cursor {
  static constexpr std::string_view k_table = "sync_cursors";
  Name table;
  Int first_key; // All 64 bits. The range ends where the next begins.
  Name stamp;    // Of the session that last compared it.
  Int turn;      // Counts the syncs that compared anything.
  Int horizon;
  Int checksum;
  Int fresh_rows;

  void describe(model::FactFields& fields) {
    fields.key("source_table", table).key("first_key", first_key).add("stamp", stamp).add("turn", turn);
    fields.add("horizon", horizon).add("checksum", checksum).add("fresh_rows", fresh_rows);
  }
};

// The new and changed rows of one cluster. It gives the sink new cursors, so they are committed with the rows.
class Changes : public Database {
public:
  Changes(Session& session, std::string cluster, const SyncContext& context, RecordSink& sink);

  const std::map<std::string, ColumnNames>& tables() const override { return m_session.tables(); }
  std::unique_ptr<Rows> rows(const std::string& table) override;
  void for_each_batch(const std::string& cluster, const OnBatch& on_batch) override;
  bool is_current() const override { return true; }

  // Whether this sync reads every job, and not only the changes.
  bool is_first() const { return m_cursors.empty(); }

private:
  struct Range {
    Cursor cursor;
    uint64_t first;
    uint64_t last;
    bool is_due = false;

    std::string condition(std::string_view alias = "") const;
  };

  // Of the settled rows, by the old horizon and by the new.
  struct Checksums {
    int64_t old_settled = 0;
    int64_t new_settled = 0;
    int64_t fresh_rows = 0;
    int64_t rows = 0;
  };

  Cursor cursor_of(const std::string& table) const;
  Instant horizon_of(const std::string& table);
  void add_checksums(Checksums& sums, const Cursor& cursor, Instant horizon, std::string_view checksum,
                     std::string_view from);

  std::unique_ptr<Rows> new_user_changes(const std::string& table);
  std::unique_ptr<Rows> changed_events(const std::string& table);
  std::unique_ptr<Rows> changed_rollups(const std::string& table);
  std::unique_ptr<Rows> all_rollups(const std::string& table, std::string_view measure);

  std::vector<Range> stored_ranges() const;
  void choose_due(std::vector<Range>& ranges, const std::string& stamp);
  void read_ranges(const OnBatch& on_batch);
  void compare_and_read(const Range& range, Cursor latest, const OnBatch& on_batch);
  void read_new(const Range& range, Cursor latest, const OnBatch& on_batch);
  void read_fresh(const Range& range, Instant horizon, const OnBatch& on_batch);
  void read_jobs_where(const std::string& condition, const OnBatch& on_batch, RangeChecksum* checksum = nullptr);
  void wait_for_mappings(size_t most_left = 0);

  Session& m_session;
  std::string m_cluster;
  const SyncContext& m_context;
  RecordSink& m_sink;
  std::vector<Cursor> m_cursors;
  std::string m_jobs = m_cluster + "_job_table";
  std::string m_steps = m_cluster + "_step_table";
  std::string m_suspensions = m_cluster + "_suspend_table";
  bool m_has_many_steps = false; // More than a batch can hold, as later batches likely have too.
  std::mutex m_mapping_mutex;    // Batches are mapped one at a time.
  std::deque<std::future<void>> m_mappings;
};

// Gives the sink what is new in each cluster of the database.
SyncResult sync_database(const Server& server, const SyncContext& context, RecordSink& sink);

} // namespace tresor::sources::slurmdbd
