#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/registry.hpp"
#include "store/export/export.hpp"
#include "store/export/user_sql.hpp"
#include "usage/accounts/organisation_tables.hpp"
#include "usage/hardware/fleet_tables.hpp"

#include <random>

namespace tresor::commands {
namespace {

Outcome run_sql(access::Context& context, const Arguments& arguments, TableSink& table) {
  const usage::Site site = context.site();
  std::vector<usage::Scope> scopes;
  for (const store::Cluster& cluster : site.snapshot.clusters()) {
    scopes.push_back({.cluster = cluster});
  }
  const std::array extra_tables{usage::account_tree_table(site, scopes), usage::attributes_table(site, scopes),
                                usage::renames_table(site, scopes), usage::nodes_table(site, {}),
                                usage::outages_table(site, {}, true)};
  store::run_user_sql(site.snapshot, extra_tables, *arguments.value("query"), table);
  return Outcome::success;
}

std::string pseudonym_key(const std::optional<std::string>& file) {
  if (!file) {
    std::random_device source;
    std::string key(store::ExportOptions::k_longest_key, '\0');
    std::ranges::generate(key, [&] { return static_cast<char>(source()); });
    return key;
  }
  std::string key(trim(read_file(*file)));
  if (key.size() < store::ExportOptions::k_shortest_key || key.size() > store::ExportOptions::k_longest_key) {
    throw Error("{} must hold a key of {} to {} bytes, such as openssl rand -hex 32 prints", printable(*file),
                store::ExportOptions::k_shortest_key, store::ExportOptions::k_longest_key);
  }
  return key;
}

Outcome run_export(access::Context& context, const Arguments& arguments) {
  store::ExportOptions options{*arguments.value("folder"), arguments.has("drop-text")};
  if (arguments.has("pseudonymise") || arguments.has("key-file")) {
    options.pseudonym_key = pseudonym_key(arguments.value("key-file"));
  }
  std::vector<store::Snapshot::ClusterFilter> filters;
  const usage::Site site = context.site();
  const usage::Selection selection = selection_from(arguments);
  const std::vector<usage::Scope> scopes = usage::resolve(site, selection);
  filters.reserve(scopes.size());
  for (const usage::Scope& scope : scopes) {
    filters.push_back({&scope.cluster, scope.filter});
  }
  options.extra_tables = {usage::account_tree_table(site, scopes), usage::renames_table(site, scopes)};
  // Nodes and values can name people, and values and reasons are free text.
  if (!options.pseudonym_key) {
    options.extra_tables.push_back(usage::nodes_table(site, selection));
    options.extra_tables.push_back(usage::outages_table(site, selection, !options.drops_text));
  }
  if (!options.pseudonym_key && !options.drops_text) {
    options.extra_tables.push_back(usage::attributes_table(site, scopes));
  }
  const store::ExportCounts counts = store::export_records(context.snapshot(), filters, options);
  context.console().message(fmt::format("Wrote {} and {} to {}.", counted(counts.jobs, "job"),
                                        counted(counts.steps, "step"), options.directory.string()));
  return Outcome::success;
}

} // namespace

void add_open_data_commands(std::vector<Command>& commands) {
  using enum Option::Shape;
  commands.push_back({
      .name = "sql",
      .summary = "Ask the store a question in SQL",
      .details = "Runs one SELECT, in DuckDB's dialect, over the tables jobs, steps, runs, job_nodes, nodes, outages,\n"
                 "events, instances, reservations, associations, qos, account_tree, attributes and renames. It can\n"
                 "change nothing and open no other file. Times are UTC seconds.\n\n"
                 "Examples:\n"
                 "  tresor sql 'DESCRIBE jobs'\n"
                 "  tresor sql 'SELECT state, sum(cpus * run_seconds) // 3600 AS cpu_hours FROM jobs GROUP BY ALL'",
      .options = {{.name = "query",
                   .shape = word,
                   .placeholder = "QUERY",
                   .help = "The SELECT",
                   .is_required = true,
                   .is_local = true}},
      .report = run_sql,
  });
  commands.push_back({
      .name = "export",
      .summary = "Write jobs, steps, nodes and the organisation as Parquet",
      .details = "The window selects whole jobs, and does not cut them.\n\n"
                 "Examples:\n"
                 "  tresor export jobs-2025 --period 2025\n"
                 "  tresor export for-partners --pseudonymise --key-file /etc/tresor/pseudonym.key",
      .options = with_selection_options({
          {.name = "folder",
           .shape = word,
           .placeholder = "FOLDER",
           .help = "A new or empty folder",
           .is_required = true,
           .is_local = true},
          {.name = "drop-text", .shape = flag, .help = "Leave out names of jobs, comments, paths and commands"},
          {.name = "pseudonymise", .shape = flag, .help = "Also put pseudonyms in place of people's names"},
          {.name = "key-file",
           .placeholder = "FILE",
           .help = "Pseudonymise with this key, so that exports agree",
           .is_local = true},
      }),
      .action = run_export,
  });
}

} // namespace tresor::commands
