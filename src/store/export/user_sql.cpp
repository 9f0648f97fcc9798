#include "store/export/user_sql.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/accounting.hpp"
#include "store/db/checked_reads.hpp"
#include "store/db/stored_text.hpp"
#include "store/export/job_nodes.hpp"
#include "store/export/named_jobs.hpp"
#include "store/export/open_schema.hpp"
#include "store/export/table_loader.hpp"

#include <charconv>
#include <cmath>

#include <fmt/ranges.h>

namespace tresor::store {
namespace {

// The spans charged: a run's start, the ends of its gaps and its end, taken in pairs.
constexpr std::string_view k_runs = R"(
  SELECT * EXCLUDE (edges, pair), edges[pair] AS span_start, edges[pair + 1] AS span_end
  FROM (SELECT *, unnest(range(1, len(edges), 2)) AS pair
        FROM (SELECT *, [run_start] || coalesce(regexp_split_to_array(run_gaps, '[-,]')::BIGINT[], []) || [run_end] AS edges
              FROM jobs WHERE run_end > run_start)))";

template <typename Fact>
void load_facts(const Snapshot& snapshot, duckdb_connection connection) {
  Fact blank;
  const model::FactFields described(blank);
  std::vector<Column> columns{{"cluster"}};
  for (const model::FactField& field : described.fields()) {
    columns.push_back(
        {.key = std::string(field.name), .type = field.text != nullptr ? ColumnType::text : ColumnType::id});
  }
  TableLoader loader(connection, std::string(Fact::k_table), columns);
  for (const Cluster& cluster : snapshot.clusters()) {
    snapshot.facts(cluster).each<Fact>({}, [&](Fact& fact) {
      Row row{cluster.name};
      const model::FactFields members(fact);
      for (const model::FactField& field : members.fields()) {
        row.push_back(field.text != nullptr ? value_of(*field.text) : value_of(*field.number));
      }
      loader.add(row);
    });
  }
  loader.finish();
}

std::string records_view(const Snapshot& snapshot, decltype(public_jobs)& records,
                         const std::function<std::string(const Cluster&)>& columns) {
  const Catalogue& catalogue = snapshot.catalogue();
  std::string sql = "SELECT '' AS cluster, * FROM " + records(catalogue, {});
  for (const Cluster& cluster : snapshot.clusters()) {
    sql += fmt::format(" UNION ALL SELECT {}, {} FROM {}", sql_literal(cluster.name), columns(cluster),
                       records(catalogue, segments_for(catalogue, cluster.id, {})));
  }
  return sql;
}

// Making a view reads the head of every file, so only those that the query can mean are made.
void define_views(const Snapshot& snapshot, std::span<const ExtraTable> extra_tables, const std::string& sql,
                  duckdb_database database) {
  const std::string text = lower(sql);
  const bool lists_tables = text.contains("tables") || text.contains("information_schema");
  const auto is_meant = [&](std::string_view name) { return lists_tables || text.contains(name); };
  const auto define = [&](std::string_view name, bool is_needed, const auto& make) {
    if (is_needed || is_meant(name)) {
      execute({fmt::format("CREATE VIEW {} AS {}", name, make())}, database);
    }
  };
  duckdb_connection connection = nullptr;
  duckdb_connect(database, &connection);
  const std::unique_ptr<duckdb_connection, void (*)(duckdb_connection*)> owned(&connection, duckdb_disconnect);
  define_hosts_function(connection);
  const auto named_columns = [&](const Cluster& cluster) {
    return define_named_job_columns(connection, snapshot.facts(cluster));
  };
  define("jobs", is_meant("runs") || is_meant("job_nodes"),
         [&] { return records_view(snapshot, public_jobs, named_columns); });
  define("steps", false, [&] { return records_view(snapshot, public_steps, [](const Cluster&) { return "*"; }); });
  define("runs", false, [] { return k_runs; });
  define("job_nodes", false, [] { return fmt::format("SELECT cluster, {} FROM jobs", k_job_node_columns); });
  for (const auto& [name, load] : {std::pair{model::Association::k_table, &load_facts<model::Association>},
                                   {model::Qos::k_table, &load_facts<model::Qos>},
                                   {model::Event::k_table, &load_facts<model::Event>},
                                   {model::Instance::k_table, &load_facts<model::Instance>},
                                   {model::Reservation::k_table, &load_facts<model::Reservation>}}) {
    if (is_meant(name)) {
      load(snapshot, connection);
    }
  }
  for (const ExtraTable& extra : extra_tables) {
    if (is_meant(extra.name)) {
      load_table(connection, extra.name, extra.make());
    }
  }
}

// The clusters' zone, or UTC where they differ.
const Zone& common_zone(const Snapshot& snapshot) {
  const std::vector<Cluster>& clusters = snapshot.clusters();
  const auto is_alike = [&](const Cluster& cluster) { return cluster.zone_name == clusters.front().zone_name; };
  return !clusters.empty() && std::ranges::all_of(clusters, is_alike) ? clusters.front().zone() : Zone::named("UTC");
}

void confine(const Snapshot& snapshot, duckdb_database database) {
  std::vector<std::string> paths;
  const auto allow = [&](const std::string& name) {
    const Path path = snapshot.catalogue().checked_file(name)->path();
    paths.push_back(sql_literal(path.string()));
    if (std::string pattern = sql_file_pattern(path); pattern != paths.back()) {
      paths.push_back(std::move(pattern));
    }
  };
  for (const Cluster& cluster : snapshot.clusters()) {
    for (const Segment& segment : segments_for(snapshot.catalogue(), cluster.id, {})) {
      allow(segment.jobs_file());
      if (segment.steps > 0) {
        allow(segment.steps_file());
      }
    }
  }
  execute({"SET GLOBAL TimeZone = " + sql_literal(common_zone(snapshot).name())}, database);
  execute({fmt::format("SET allowed_paths = [{}]", fmt::join(paths, ", "))}, database);
  execute({"SET enable_external_access = false"}, database);
  execute({"SET lock_configuration = true"}, database);
}

ColumnType column_type_of(std::string_view name) {
  if (name.ends_with("INT") || name.ends_with("INTEGER")) {
    return name == "UBIGINT" ? ColumnType::text : ColumnType::id;
  }
  if (name == "DOUBLE" || name == "FLOAT" || (name.starts_with("DECIMAL") && name.ends_with(')'))) {
    return ColumnType::decimal;
  }
  if (name == "TIMESTAMP WITH TIME ZONE") {
    return ColumnType::time;
  }
  return name == "BOOLEAN" ? ColumnType::boolean : ColumnType::text;
}

// Query reads whole numbers and text.
std::string conversion_of(ColumnType type, size_t place) {
  if (type == ColumnType::time) {
    return fmt::format("floor(epoch(#{}))::BIGINT", place);
  }
  return fmt::format("(#{})::{}", place, type == ColumnType::id || type == ColumnType::boolean ? "BIGINT" : "VARCHAR");
}

Value value_in(const Query& query, size_t place, ColumnType type, const Zone& zone) {
  if (type == ColumnType::text || type == ColumnType::decimal) {
    const Text text = query.text(place);
    double number = 0;
    if (text && type == ColumnType::decimal) {
      std::from_chars(text->begin(), text->end(), number);
      return std::isfinite(number) ? Value(number) : Value();
    }
    return text ? Value(unescape_stray_bytes(*text)) : Value();
  }
  const Int number = query.number(place);
  if (number && type == ColumnType::time) {
    return Moment{std::clamp(*number, k_min_time, k_max_time), &zone};
  }
  return number && type == ColumnType::boolean ? Value(*number != 0) : value_of(number);
}

} // namespace

void run_user_sql(const Snapshot& snapshot, std::span<const ExtraTable> extra_tables, const std::string& sql,
                  TableSink& table) {
  duckdb_database database = open_database();
  const std::unique_ptr<duckdb_database, void (*)(duckdb_database*)> owned(&database, duckdb_close);
  confine(snapshot, database);
  define_views(snapshot, extra_tables, sql, database);

  // query() takes one SELECT and nothing else.
  const std::string source = fmt::format("query({})", sql_literal(sql));
  std::vector<Column> columns;
  std::vector<std::string> conversions;
  try {
    for (Query shape({"SELECT column_name, column_type FROM (DESCRIBE FROM " + source + ")"}, database);
         shape.next();) {
      const std::string name(*shape.text(0));
      columns.push_back({name, name, column_type_of(*shape.text(1))});
      conversions.push_back(conversion_of(columns.back().type, columns.size()));
    }
  } catch (const DamagedFile&) {
    throw;
  } catch (const Error& problem) {
    throw CallError("{}", printable(problem.what()));
  }

  Query query({fmt::format("SELECT {} FROM {}", fmt::join(conversions, ", "), source)}, database);
  table.columns(columns);
  const Zone& zone = common_zone(snapshot);
  for (Row row(columns.size()); query.next(); table.row(row)) {
    for (size_t place = 0; place < columns.size(); ++place) {
      row[place] = value_in(query, place, columns[place].type, zone);
    }
  }
}

} // namespace tresor::store
