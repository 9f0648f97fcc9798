#include "store/export.hpp"

#include "base/atomic_file.hpp"
#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "store/open_schema.hpp"
#include "store/parquet_writer.hpp"

#include <fmt/ranges.h>

namespace tresor {
namespace {

namespace fs = std::filesystem;

// Small row groups keep the memory of so many columns low.
constexpr std::string_view k_export_options = "COMPRESSION zstd, ROW_GROUP_SIZE 32768";

// Dates a job for its folder.
Condition submitted_in(Window month) {
  const auto within = [&](JobColumn column) {
    return all_of({at_least(column, month.from), less_than(column, month.to)});
  };
  return any_of({all_of({at_least(&Job::submit, 1), within(&Job::submit)}),
                 all_of({negated(at_least(&Job::submit, 1)), within(&Job::run_start)})});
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

// The first 64 bits of HMAC-SHA256, in hexadecimal.
std::string pseudonym_of(std::string_view column, std::string key) {
  key.resize(ExportOptions::k_longest_key);
  const auto padded = [&](unsigned char pad) {
    std::string hex;
    for (const unsigned char byte : key) {
      hex += fmt::format("{:02x}", byte ^ pad);
    }
    return hex;
  };
  return fmt::format("if({0} = '', '', left(sha256(unhex('{1}') || unhex(sha256(unhex('{2}') || encode({0})))), 16))",
                     column, padded(0x5c), padded(0x36));
}

class Exporter {
public:
  Exporter(const Snapshot& snapshot, const ExportOptions& options, AtomicFolder& folder)
      : m_snapshot(snapshot), m_options(options), m_folder(folder) {}

  void add(const Cluster& cluster, const JobFilter& filter);
  void write_manifest() const;
  const ExportCounts& counts() const { return m_counts; }

private:
  template <typename Record>
  std::string selection(const std::vector<ColumnOf<Record>>& columns) const;
  std::string disguised(JobColumn column) const;
  void add_month(const Cluster& cluster, const JobFilter& filter, const std::string& month);
  int64_t copy(Statement select, const Path& folder) const;

  const Snapshot& m_snapshot;
  const ExportOptions& m_options;
  AtomicFolder& m_folder;
  std::vector<std::string> m_logins{"NULL"}; // As literals.
  std::vector<std::string> m_clusters;       // As JSON objects, in SQL.
  ExportCounts m_counts;
};

// Groups and workload keys are often a person's own, and so is anything that bears a login as its name.
std::string Exporter::disguised(JobColumn column) const {
  const auto is_among = [&](const JobColumns& columns) { return std::ranges::contains(columns, column); };
  std::string name = fmt::format("\"{}\"", column->name);
  if (is_among({&Job::user, &Job::group, &Job::wckey, &Job::mcs_label})) {
    return pseudonym_of(name, *m_options.pseudonym_key);
  }
  if (is_among({&Job::uid, &Job::gid, &Job::cancelled_by, &Job::association_id, &Job::wckey_id})) {
    return "NULL::BIGINT";
  }
  if (is_among({&Job::account, &Job::qos, &Job::qos_requested, &Job::partition, &Job::reservation,
                &Job::reservation_requested})) {
    return fmt::format("if(lower({0}) IN ({1}), {2}, {0})", name, fmt::join(m_logins, ", "),
                       pseudonym_of(name, *m_options.pseudonym_key));
  }
  return name;
}

template <typename Record>
std::string Exporter::selection(const std::vector<ColumnOf<Record>>& columns) const {
  std::string list;
  for (const ColumnOf<Record>& column : columns) {
    std::string value = fmt::format("\"{}\"", column->name);
    if (column->kind == FieldKind::text && (m_options.drops_text || m_options.pseudonym_key)) {
      value = "NULL::VARCHAR";
    } else if constexpr (std::is_same_v<Record, Job>) {
      value = m_options.pseudonym_key ? disguised(column) : value;
    } else if (m_options.pseudonym_key && column == StepColumn(&Step::cancelled_by)) {
      value = "NULL::BIGINT";
    }
    list += fmt::format(", {} AS \"{}\"", value, column->name);
  }
  return list;
}

// Gives the number of rows. A file without any is removed again.
int64_t Exporter::copy(Statement select, const Path& folder) const {
  const Path made = m_folder.make_subfolder(folder);
  DataFileWriter file(made / "data.parquet", m_folder.permissions().files);
  const AllCores all_cores;
  const int64_t rows = copy_to_parquet(std::move(select), k_export_options, file);
  file.finish();
  if (rows == 0) {
    fs::remove_all(made);
  }
  return rows;
}

void Exporter::add_month(const Cluster& cluster, const JobFilter& filter, const std::string& month) {
  if (m_snapshot.count(cluster, filter) == 0) {
    return;
  }
  const Catalogue& catalogue = m_snapshot.catalogue();
  const std::vector<Segment> segments = segments_for(catalogue, cluster.id, filter);
  Statement jobs{"FROM " + open_jobs(catalogue, segments) + " WHERE "};
  append_condition(jobs, filter.condition);
  const Path place = Path("cluster=" + folder_value(cluster.name)) / ("month=" + month);
  m_counts.jobs +=
      copy({fmt::format("SELECT record, job_id{} FROM ({})", selection(open_job_columns()), jobs.sql), jobs.texts},
           "jobs" / place);
  m_counts.steps += copy({fmt::format("SELECT record{} FROM {} WHERE record IN (SELECT record {})",
                                      selection(open_step_columns()), open_steps(catalogue, segments), jobs.sql),
                          jobs.texts},
                         "steps" / place);
}

void Exporter::add(const Cluster& cluster, const JobFilter& filter) {
  if (m_options.pseudonym_key) {
    const Catalogue& catalogue = m_snapshot.catalogue();
    const std::string jobs = open_jobs(catalogue, segments_for(catalogue, cluster.id, {}));
    for (Query logins({"SELECT DISTINCT lower(\"user\") FROM " + jobs + " WHERE \"user\" NOT IN ('', 'root')"});
         logins.next();) {
      m_logins.push_back(sql_literal(*logins.text(0)));
    }
  }
  const auto narrowed = [&](Condition condition, Window alive) {
    JobFilter part = filter;
    part.condition = all_of({filter.condition, std::move(condition)});
    part.alive = alive;
    return part;
  };
  const Zone& zone = cluster.zone();
  const Window period = m_snapshot.holdings(cluster).period;
  Window dated{period_around(period.from, CalendarUnit::month, zone).from, k_dawn};
  for (Instant next = dated.from; next <= std::min(period.to, filter.alive.to); next = dated.to) {
    const Window month = period_around(next, CalendarUnit::month, zone);
    add_month(cluster, narrowed(submitted_in(month), month), period_label(next, CalendarUnit::month, zone));
    dated.to = month.to;
  }
  add_month(cluster, narrowed(negated(submitted_in(dated)), filter.alive), "unknown");
  m_clusters.push_back(fmt::format("{{name: {}, zone: {}, as_of: {}}}", sql_literal(cluster.name),
                                   sql_literal(zone.name()), cluster.as_of));
}

void Exporter::write_manifest() const {
  Query json({fmt::format("SELECT json_pretty(to_json({{schema_version: {}, written_by: {}, pseudonymised: {}, "
                          "has_free_text: {}, jobs: {}, steps: {}, clusters: [{}]}}))",
                          k_open_schema_version, sql_literal(fmt::format("tresor {}", version())),
                          m_options.pseudonym_key.has_value(), !m_options.drops_text && !m_options.pseudonym_key,
                          m_counts.jobs, m_counts.steps, fmt::join(m_clusters, ", "))});
  json.next();
  AtomicFile file(m_folder.draft() / "manifest.json", m_folder.permissions().files);
  file.write(std::string(*json.text(0)) + "\n");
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
  exporter.write_manifest();
  folder.commit();
  return exporter.counts();
} catch (const fs::filesystem_error& problem) {
  throw Error("cannot write {}: {}", printable(options.directory.string()), problem.code().message());
}

} // namespace tresor
