#include "ingest/sync.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "model/coverage.hpp"
#include "sources/controller/follow.hpp"
#include "sources/current_facts.hpp"
#include "sources/slurm_commands/follow.hpp"
#include "sources/slurmdbd/changes.hpp"
#include "store/snapshot.hpp"

namespace tresor::ingest {
namespace {

// What the store held when this sync began.
class LastSync {
public:
  explicit LastSync(const Path& store) {
    if (store::Snapshot::exists(store)) {
      m_snapshot.emplace(store);
    }
  }

  const model::Facts* facts(const std::string& name) const {
    const store::Cluster* cluster = find(name);
    return cluster != nullptr ? &m_snapshot->facts(*cluster) : nullptr;
  }

  std::vector<int64_t> unfinished_jobs(const std::string& name) const {
    std::vector<int64_t> ids;
    if (const store::Cluster* cluster = find(name)) {
      const store::JobQuery query{.filter = {.only_unfinished = true},
                                  .columns = {&model::Job::id, &model::Job::state, &model::Job::end}};
      m_snapshot->scan(*cluster, query, [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
        if (job.id && !model::is_finished(job.state, job.end)) {
          ids.push_back(*job.id);
        }
        return true;
      });
    }
    return ids;
  }

  // With the cluster that it belongs to, or "" if it was never read.
  std::pair<sources::LogPosition, std::string> log_position(const std::string& path) const {
    for (const store::Cluster& cluster : m_snapshot ? m_snapshot->clusters() : std::vector<store::Cluster>()) {
      for (const sources::LogPosition& position : m_snapshot->facts(cluster).all<sources::LogPosition>()) {
        if (position.path == path) {
          return {position, cluster.name_is_provisional ? "" : cluster.name};
        }
      }
    }
    return {{path}, ""};
  }

private:
  const store::Cluster* find(const std::string& name) const {
    if (!m_snapshot) {
      return nullptr;
    }
    const auto found = std::ranges::find(m_snapshot->clusters(), name, &store::Cluster::name);
    return found != m_snapshot->clusters().end() ? &*found : nullptr;
  }

  std::optional<store::Snapshot> m_snapshot;
};

void read_accounting(const Path& store, const SyncOptions& options, Import& import) {
  const LastSync last(store);
  const sources::SyncContext context{
      .clock = now(),
      .is_full = options.is_full,
      .clusters = options.clusters,
      .scratch_directory = import.scratch_directory(),
      .stored_facts = [&](const std::string& cluster) { return last.facts(cluster); },
      .unfinished_jobs = [&](const std::string& cluster) { return last.unfinished_jobs(cluster); },
  };
  sources::RecordSink& sink = import.add_source(options.database ? options.database->address() : "sacct");
  sources::SyncResult result = options.database ? sources::slurmdbd::sync_database(*options.database, context, sink)
                                                : sources::slurm_commands::sync_clusters(context, options.since, sink);
  const bool is_stalled = result.taken < context.clock;
  for (const sources::SyncedCluster& cluster : result.clusters) {
    sources::give_sync_property(sink, cluster.name, model::k_database_stalled_property, is_stalled ? "yes" : "no");
  }
  if (is_stalled) {
    sink.note(fmt::format("Slurm's database shows no sign of life in the last {}, so the data ends at {}. Check that "
                          "slurmdbd and any replica are running, and this machine's clock.",
                          rough_duration(context.clock - result.taken + 2 * k_hour),
                          Zone::local().local_iso(result.taken)));
  }
  import.set_sync_result(sink, std::move(result));
}

void read_controller(const Path& store, const SyncOptions& options, Import& import) {
  std::string cluster = options.clusters.size() == 1 ? lower(options.clusters.front()) : "";
  if (options.uses_scontrol) {
    log_step("Taking a snapshot with scontrol");
    cluster = sources::snapshot_controller(import.add_source("scontrol", now()));
  }
  if (options.log) {
    const std::string path = std::filesystem::absolute(*options.log).lexically_normal();
    const auto [position, owner] = LastSync(store).log_position(path);
    log_step("Reading what is new in {}", path);
    sources::follow_log(options.is_full ? sources::LogPosition{path} : position, cluster.empty() ? owner : cluster,
                        import.add_source(path, now()));
  }
}

} // namespace

ImportSummary sync_store(const Path& store, const SyncOptions& options) {
  ImportOptions import_options = options.import;
  import_options.is_sync = options.database || options.uses_sacct; // The controller soon forgets finished jobs.
  Import import(store, import_options);
  if (import_options.is_sync) {
    read_accounting(store, options, import);
  }
  read_controller(store, options, import);
  return import.commit();
}

} // namespace tresor::ingest
