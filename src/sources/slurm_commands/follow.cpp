#include "sources/slurm_commands/follow.hpp"

#include "base/text.hpp"
#include "slurm/values.hpp"
#include "sources/current_facts.hpp"
#include "sources/sacctmgr.hpp"
#include "sources/slurm_commands/answer.hpp"
#include "sources/slurm_commands/job_queries.hpp"

#include <cstdlib>

namespace tresor::slurm_commands {
namespace {

// A site may have put tresor's own drop-in first on the PATH.
void refuse_own_drop_in() {
  const char* path = std::getenv("PATH");
  std::error_code ignored;
  for (const std::string_view folder : split(path != nullptr ? path : "", ':')) {
    const Path sacct = Path(folder) / "sacct";
    if (std::filesystem::exists(sacct, ignored)) {
      if (std::filesystem::equivalent(sacct, "/proc/self/exe", ignored)) {
        throw Error("{} is tresor itself; for sync --sacct, put Slurm's own commands first on the PATH",
                    printable(sacct.string()));
      }
      return;
    }
  }
}

// "slurm 22.05.8" or "slurm-wlm 22.05.8".
std::string client_release() {
  const std::string version = answer({"sacct", "--version"});
  const std::vector<std::string_view> parts = words(version);
  if (parts.size() < 2 || !parse_int(split_once(parts[1], '.').first)) {
    throw Error("sacct --version says {}, which names no release of Slurm", in_quotes(version));
  }
  return std::string(parts[1]);
}

// The longest window that slurmdbd allows, and a note if it hides other users' jobs.
int64_t read_limits(RecordSink& sink) {
  int64_t longest = k_forever;
  const std::string config = answer({"sacctmgr", "show", "configuration"});
  for (const std::string_view line : split(config, '\n')) {
    const auto [key, value] = split_once(line, '=');
    if (trim(key) == "MaxQueryTimeRange") {
      longest = slurm::parse_duration(trim(value)).value_or(k_forever);
    } else if (trim(key) == "PrivateData" && value.contains("jobs")) {
      sink.note("PrivateData hides other users' jobs, so this sync is complete only if it runs as a Slurm operator.");
    }
  }
  return longest;
}

Instant earliest_event(const std::string& cluster, Instant otherwise) {
  const std::string starts = answer({"sacctmgr", "-nP", "show", "event", "Clusters=" + cluster, "Event=Cluster",
                                     "Start=" + time_argument(k_beginning), "format=Start"});
  for (const std::string_view start : words(starts)) {
    otherwise = std::min(otherwise, parse_int(start).value_or(otherwise));
  }
  return otherwise;
}

void read_accounting(const std::string& cluster, const std::string& release, Instant events_from, RecordSink& sink) {
  const auto show = [&](bool is_complete, std::vector<std::string> words) {
    words.insert(words.begin(), {"sacctmgr", "-P", "show"});
    read_answer(words, [&](Input& output) { read_sacctmgr_answer(output, cluster, is_complete, sink); });
  };
  // Deleted rows carry no mark, so they are those that the second answer lacks.
  const auto show_with_deleted = [&](std::vector<std::string> words) {
    words.emplace_back("WithDeleted");
    show(false, words);
    words.pop_back();
    show(true, words);
  };
  const std::string clusters = "Clusters=" + cluster;
  show(true, {"tres", "format=Type,Name,ID"});
  show(true, {"user", "WithCoord", "format=User,Admin,Coordinators"});
  show_with_deleted({"qos", "format=ID,Name,Flags,UsageFactor,GrpTRESMins"});
  show_with_deleted({"wckey", clusters, "format=ID,WCKey,User"});
  show_with_deleted({"assoc", clusters,
                     fmt::format("format=ID,Account,User,Partition,ParentName,{},Share,GrpTRESMins,QOS,DefaultQOS",
                                 release < "23.11" ? "LFT" : "Lineage")});
  show(false, {"event", clusters, "Start=" + time_argument(events_from),
               "format=NodeName,ClusterNodes,Start,End,StateRaw,TRES,Reason"});
  show(true, {"reservation", clusters, "Start=" + time_argument(k_beginning), "End=2100-01-01",
              "format=ID,Name,Start,End,NodeName,Flags,Associations,TRES,UnusedWall"});
}

} // namespace

void follow(const Following& following, std::optional<Instant> since, RecordSink& sink) {
  refuse_own_drop_in();
  const std::string release = client_release();
  const int64_t longest_window = read_limits(sink);
  const std::string listed = answer({"sacctmgr", "-nP", "show", "cluster", "format=Cluster"});
  const std::vector<std::string_view> clusters = words(listed);
  if (clusters.empty()) {
    throw Error("sacctmgr lists no cluster");
  }

  for (const std::string& cluster : following.choose_from({clusters.begin(), clusters.end()})) {
    const Facts* facts = following.is_full ? nullptr : following.stored_facts(cluster);
    const std::vector<SacctCursor> cursors = facts != nullptr ? facts->all<SacctCursor>() : std::vector<SacctCursor>();
    SacctCursor cursor = cursors.empty() ? SacctCursor() : cursors.front();
    const Reach reach{longest_window, !cursor.resume_at && !since};
    if (reach.looks_earlier) {
      cursor.resume_at = earliest_event(cluster, following.as_of);
    }
    // A later `since` must not leave a hole.
    cursor.resume_at = std::max(std::min(cursor.resume_at.value_or(k_forever), since.value_or(k_forever)), k_beginning);

    read_accounting(cluster, release, cursors.empty() || since ? k_beginning : *cursor.resume_at, sink);
    sink.fact(cluster, read_jobs(cluster, cursor, reach, following, sink));
    sink.fact(cluster, Property{Name(property::k_slurm_release), release});
    give_followed(sink, cluster);
  }
}

} // namespace tresor::slurm_commands
