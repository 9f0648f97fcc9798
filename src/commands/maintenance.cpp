#include "store/maintenance/maintenance.hpp"

#include "bank/check.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/registry.hpp"
#include "derive/deriver.hpp"
#include "derive/slurm_hours.hpp"
#include "store/catalogue/layout.hpp"

namespace tresor::commands {
namespace {

using Problems = std::vector<std::string>;

// Whether it has a catalogue; a bank can be opened before any job is imported.
bool require_store(const Path& store) {
  const bool has_catalogue = store::Snapshot::exists(store);
  if (!has_catalogue && !std::filesystem::exists(store::layout::journal(store)) && bank::check_journal(store).empty()) {
    store::Snapshot::refuse_as_empty(store);
  }
  return has_catalogue;
}

Outcome verify(access::Context& context, const Arguments& /*arguments*/, TableSink& table) {
  const bool has_catalogue = require_store(context.store_directory());
  const Problems damaged_files = has_catalogue ? store::check_files(context.snapshot()) : Problems();
  table.columns(
      std::vector<Column>{{"check", "Check"}, {"passed", "Passed", ColumnType::boolean}, {"problem", "Problem"}});
  bool has_passed = true;
  const auto report = [&](const std::string& check, const Problems& problems) {
    if (problems.empty()) {
      table.row(Row{check, true, std::string()});
    }
    for (const std::string& problem : problems) {
      table.row(Row{check, false, problem});
      table.note(problem);
      has_passed = false;
    }
  };
  report("files", damaged_files);
  if (has_catalogue && damaged_files.empty()) {
    const store::Snapshot& snapshot = context.snapshot();
    for (const store::Cluster& cluster : snapshot.clusters()) {
      const model::Facts& facts = snapshot.facts(cluster);
      report("records of " + cluster.name,
             store::check_records(snapshot, cluster, *derive::make_deriver(facts),
                                  derive::SlurmHours(facts, cluster.zone(), cluster.as_of)));
    }
  }
  report("journal", bank::check_journal(context.store_directory()));
  return success_if(has_passed);
}

Outcome backup(access::Context& context, const Arguments& arguments) {
  require_store(context.store_directory());
  if (const Problems problems = bank::check_journal(context.store_directory()); !problems.empty()) {
    throw Error("no backup was made: {}", problems[0]);
  }
  const std::string target = *arguments.value("folder");
  const store::BackupSummary summary = store::back_up(context.store_directory(), target);
  context.console().write_confirmation(fmt::format("Copied {} ({:.1f} MiB) to {}\n", counted(summary.files, "file"),
                                                   static_cast<double>(summary.bytes) / (1 << 20), printable(target)));
  return Outcome::success;
}

} // namespace

void add_maintenance_commands(std::vector<Command>& commands) {
  commands.push_back({
      .name = "verify",
      .summary = "Check every file, record and journal entry of the store",
      .details = "Exits with 1 if anything is wrong.\n\nExamples:\n  tresor verify\n"
                 "  tresor verify --store /backup/tresor-2025-03-01",
      .report = verify,
      .is_check = true,
  });
  commands.push_back({
      .name = "backup",
      .summary = "Make a consistent copy of the store, even while a sync runs",
      .details = "The copy is a store of its own. To restore it, rename the old store's folder, then give\n"
                 "the copy that folder's name.\n\n"
                 "Example:\n  tresor backup /backup/tresor-2025-03-01",
      .options = {{.name = "folder",
                   .shape = Option::Shape::word,
                   .placeholder = "FOLDER",
                   .help = "A folder that does not exist yet",
                   .is_required = true}},
      .action = backup,
  });
}

} // namespace tresor::commands
