#include "store/export/export.hpp"

#include "base/atomic_file.hpp"
#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "store/export/job_nodes.hpp"
#include "store/export/named_jobs.hpp"
#include "store/export/open_schema.hpp"
#include "store/export/parquet_copy.hpp"
#include "store/export/pseudonyms.hpp"
#include "store/export/table_loader.hpp"

#include <atomic>
#include <mutex>
#include <set>

namespace tresor::store {
namespace {

namespace fs = std::filesystem;

// Small row groups keep the memory of so many columns low.
constexpr std::string_view k_export_options = "COMPRESSION zstd, ROW_GROUP_SIZE 32768";

// Dates a job for its folder.
Condition submitted_in(Window month) {
  const auto within = [&](model::JobColumn column) {
    return all_of({at_least(column, month.from), less_than(column, month.to)});
  };
  return any_of({all_of({at_least(&model::Job::submit, 1), within(&model::Job::submit)}),
                 all_of({negated(at_least(&model::Job::submit, 1)), within(&model::Job::run_start)})});
}

// As Hive and Spark escape the value in a folder's name.
std::string folder_value(std::string_view text) {
  std::string escaped;
  for (const unsigned char letter : text) {
    const bool is_plain = (letter < 0x80 && std::isalnum(letter) != 0) || letter == '-' || letter == '_';
    escaped += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return escaped;
}

class Exporter {
public:
  Exporter(const Snapshot& snapshot, const ExportOptions& options, AtomicFolder& folder)
      : m_snapshot(snapshot), m_options(options), m_folder(folder) {
    if (options.pseudonym_key) {
      m_pseudonyms.emplace(snapshot, *options.pseudonym_key);
    }
  }

  void add(const Cluster& cluster, const JobFilter& filter);
  void add(const ExtraTable& table);
  void write_manifest() const;
  const ExportCounts& counts() const { return m_counts; }

private:
  template <typename Record>
  std::string selection(const std::vector<model::ColumnOf<Record>>& columns) const;
  void add_month(const Cluster& cluster, const JobFilter& filter, const std::string& month);
  int64_t copy(Statement select, const Path& folder);

  const Snapshot& m_snapshot;
  const ExportOptions& m_options;
  AtomicFolder& m_folder;
  std::optional<Pseudonyms> m_pseudonyms;
  std::vector<const Cluster*> m_clusters;
  std::string m_named_job_columns; // For the cluster that is being added.
  std::set<std::string> m_tables;  // Those that have rows.
  ExportCounts m_counts;
};

template <typename Record>
std::string Exporter::selection(const std::vector<model::ColumnOf<Record>>& columns) const {
  std::string list;
  for (const model::ColumnOf<Record>& column : columns) {
    std::string value = fmt::format("\"{}\"", column->name);
    if (column->kind == model::FieldKind::text && (m_options.drops_text || m_options.pseudonym_key)) {
      value = "NULL::VARCHAR";
    } else if (m_pseudonyms) {
      value = m_pseudonyms->expression(column);
    }
    list += fmt::format(", {} AS \"{}\"", value, column->name);
  }
  return list;
}

// Gives the number of rows. A file without any is removed again.
int64_t Exporter::copy(Statement select, const Path& folder) {
  const Path made = m_folder.make_subfolder(folder);
  DataFileWriter file(made / "data.parquet", m_folder.permissions().files);
  const AllCores all_cores;
  const int64_t rows = copy_to_parquet(std::move(select), k_export_options, file);
  file.finish();
  if (rows == 0) {
    fs::remove_all(made);
  } else {
    m_tables.insert(folder.begin()->string());
  }
  return rows;
}

void Exporter::add_month(const Cluster& cluster, const JobFilter& filter, const std::string& month) {
  if (m_snapshot.count(cluster, filter) == 0) {
    return;
  }
  const Catalogue& catalogue = m_snapshot.catalogue();
  const std::vector<Segment> segments = segments_for(catalogue, cluster.id, filter);
  Statement jobs{"FROM " + public_jobs(catalogue, segments) + " WHERE "};
  append_condition(jobs, filter.condition);
  const Path place = Path("cluster=" + folder_value(cluster.name)) / ("month=" + month);
  m_counts.jobs += copy({fmt::format("SELECT record, job_id{} FROM (SELECT {} FROM ({}))",
                                     selection(open_job_columns()), m_named_job_columns, jobs.sql),
                         jobs.texts},
                        "jobs" / place);
  m_counts.steps += copy({fmt::format("SELECT record{} FROM {} WHERE record IN (SELECT record {})",
                                      selection(open_step_columns()), public_steps(catalogue, segments), jobs.sql),
                          jobs.texts},
                         "steps" / place);
  // A node's name can hold a login.
  if (!m_pseudonyms) {
    static std::once_flag defined;
    std::call_once(defined, with_connection, define_hosts_function);
    copy({fmt::format("SELECT {} {}", k_job_node_columns, jobs.sql), jobs.texts}, "job_nodes" / place);
  }
}

void Exporter::add(const ExtraTable& table) {
  // The engine is shared, so each export's table has a name of its own.
  static std::atomic<int64_t> count = 0;
  const std::string name = fmt::format("exported_{}", ++count);
  with_connection([&](duckdb_connection connection) { load_table(connection, name, table.make()); });
  std::string select = "FROM " + name;
  if (m_pseudonyms) {
    for (const auto& [column, like] : table.name_columns) {
      select = fmt::format("SELECT * REPLACE ({} AS \"{}\") FROM ({})", m_pseudonyms->expression(column, like), column,
                           select);
    }
  }
  copy({select}, table.name);
  execute({"DROP TABLE " + name});
}

void Exporter::add(const Cluster& cluster, const JobFilter& filter) {
  const auto narrowed = [&](Condition condition, Window alive) {
    JobFilter part = filter;
    part.condition = all_of({filter.condition, std::move(condition)});
    part.alive = alive;
    return part;
  };
  const model::Facts& facts = m_snapshot.facts(cluster);
  with_connection(
      [&](duckdb_connection connection) { m_named_job_columns = define_named_job_columns(connection, facts); });
  const Zone& zone = cluster.zone();
  const Window period = m_snapshot.contents(cluster).period;
  Window dated{period_around(period.from, CalendarUnit::month, zone).from, k_min_time};
  for (Instant next = dated.from; next <= std::min(period.to, filter.alive.to); next = dated.to) {
    const Window month = period_around(next, CalendarUnit::month, zone);
    add_month(cluster, narrowed(submitted_in(month), month), period_label(next, CalendarUnit::month, zone));
    dated.to = month.to;
  }
  add_month(cluster, narrowed(negated(submitted_in(dated)), filter.alive), "unknown");
  m_clusters.push_back(&cluster);
}

void Exporter::write_manifest() const {
  JsonWriter json({.is_indented = true});
  json.object("", [&] {
    json.number("schema_version", k_public_schema_version);
    json.text("written_by", fmt::format("tresor {}", version()));
    json.number("written_at", now());
    json.flag("pseudonymised", m_pseudonyms.has_value());
    json.flag("has_free_text", !m_options.drops_text && !m_pseudonyms);
    json.number("jobs", m_counts.jobs);
    json.number("steps", m_counts.steps);
    json.texts("tables", std::vector(std::from_range, m_tables));
    json.array("clusters", [&] {
      for (const Cluster* cluster : m_clusters) {
        json.object("", [&] {
          json.text("name", cluster->name);
          json.text("zone", cluster->zone().name());
          json.number("as_of", cluster->as_of);
        });
      }
    });
  });
  AtomicFile file(m_folder.draft() / "manifest.json", m_folder.permissions().files);
  file.write(json.str() + "\n");
  file.commit();
}

} // namespace

ExportCounts export_records(const Snapshot& snapshot, std::span<const Snapshot::ClusterFilter> filters,
                            const ExportOptions& options) try {
  if (!AtomicFolder::is_available(options.directory)) {
    throw Error("{} exists; an export needs a new or empty folder", printable(options.directory.string()));
  }
  AtomicFolder folder(options.directory);
  Exporter exporter(snapshot, options, folder);
  for (const auto& [cluster, filter] : filters) {
    exporter.add(*cluster, filter);
  }
  for (const ExtraTable& table : options.extra_tables) {
    exporter.add(table);
  }
  exporter.write_manifest();
  folder.commit();
  return exporter.counts();
} catch (const fs::filesystem_error& problem) {
  throw Error("cannot write {}: {}", printable(options.directory.string()), problem.code().message());
}

} // namespace tresor::store
