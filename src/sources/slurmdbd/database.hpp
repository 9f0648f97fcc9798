// The one mapping from slurmdbd's tables to records. It goes by the columns present, from Slurm 2.6 to 26.05.
#pragma once

#include "base/file.hpp"
#include "sources/slurmdbd/rows.hpp"

#include <map>
#include <memory>

namespace tresor::sources::slurmdbd {

// Some jobs and what belongs to them. Scripts are in the order of hash_inx, and the others in that of job_db_inx.
struct JobTables {
  Rows& jobs;
  Rows& suspensions;
  Rows& scripts;

  // Called once the scripts have been read, since a server streams one table at a time.
  std::function<std::unique_ptr<Rows>()> open_steps;
};

class Database {
public:
  using OnBatch = std::function<void(const JobTables& tables)>;

  virtual ~Database() = default;

  // Each table with its columns.
  virtual const std::map<std::string, ColumnNames>& tables() const = 0;

  // The table must exist. Events and rollups that are known not to have changed may be left out.
  virtual std::unique_ptr<Rows> rows(const std::string& table) = 0;

  // Likewise for jobs, in any number of batches.
  virtual void for_each_batch(const std::string& cluster, const OnBatch& on_batch) = 0;

  // Whether this is the database as it is now, so that what it lacks has been removed.
  virtual bool is_current() const { return false; }

  bool has_column(const std::string& table, std::string_view column) const;

  // No rows if the table is missing.
  std::unique_ptr<Rows> rows_if_any(const std::string& table);
};

// Whether the mapping reads a table of this name.
bool is_wanted_table(std::string_view table);

// The names that the per-cluster tables start with.
std::vector<std::string> cluster_names(const std::map<std::string, ColumnNames>& tables);

void read_cluster(Database& database, const std::string& cluster, const Path& scratch_directory, RecordSink& sink);

} // namespace tresor::sources::slurmdbd
