// The bank of a store: its journal, and the jobs from which charges are derived.
#pragma once

#include "bank/ledger/ledger_state.hpp"
#include "usage/selection.hpp"

#include <functional>

namespace tresor::bank {

// Which projects a report is about. An empty list selects all.
struct ProjectFilter {
  std::vector<std::string> names;
  std::vector<std::string> resources;
  std::vector<std::string> clusters;
  std::vector<std::string> accounts; // Those that the accounts' jobs are charged to.
  std::vector<std::string> qos;
};

class Bank {
public:
  // `snapshot` is null for a store without jobs. Throws Error if the journal is lost or damaged.
  Bank(const Path& store, const Snapshot* snapshot, const Settings& settings, Instant now);
  Bank(const Site& site, Instant now) : Bank(site.snapshot.directory(), &site.snapshot, site.settings, now) {}

  const Journal& journal() const { return m_journal; }
  const LedgerState& ledger() const { return m_ledger; }
  const Settings& settings() const { return m_settings.section("bank"); }
  Instant now() const { return m_now; }

  // Of its days and months: the setting bank.zone, else that of the first cluster, else the local one.
  const Zone& zone() const { return m_zone; }

  std::span<const Cluster> clusters() const;

  // None in a store without jobs, whatever the cluster.
  const Facts& facts(const Cluster& cluster) const;

  // Only if there is a cluster.
  Site site() const { return {*m_snapshot, m_settings}; }

  // The latest last_seen() of a project's clusters.
  Instant known_until(const Project& project) const;

  // Whether jobs that were last seen then are too old to tell what remains.
  bool is_stale(Instant seen) const;

  // By name. These throw Error for an unknown project.
  std::vector<const Project*> projects(const ProjectFilter& filter) const;
  std::vector<const Budget*> budgets(const ProjectFilter& filter) const;

  // The accounts whose jobs a project pays for: its own and all below it. None if it is tied to a QOS.
  std::vector<std::string> accounts_of(const Project& project) const;

  // Of an account or QOS. Slurm takes such names in any case and records them in lower case, so that is the answer
  // unless the store knows the name as it is written.
  std::string recorded_name(Text Job::* field, const std::string& name) const;

  // --from, --to and --period in the bank's zone. Throws CallError.
  Window window_of(const Selection& selection) const { return tresor::window_of(selection, m_zone); }

private:
  const Snapshot* m_snapshot;
  const Settings& m_settings;
  Instant m_now;
  const Zone& m_zone;
  Journal m_journal;
  LedgerState m_ledger;
};

// Who asks for a change, and why.
struct PostingRequest {
  std::string command;
  std::string arguments;
  std::string reason;
  std::string id;
};

struct Posting {
  std::vector<JournalLine> lines;
  std::vector<JournalSheet> sheets;
  std::vector<std::string> notes; // For the person who posts it.
};

struct Receipt {
  JournalEntry entry; // Has no lines if there was nothing to post.
  std::vector<std::string> notes;
  bool is_repeat = false; // The order's id had already posted it.
  const Zone* zone = nullptr;
};

// Opens the bank under its lock, asks what to post, checks that, and makes it durable.
Receipt post(const Path& store, const Snapshot* snapshot, const Settings& settings, const PostingRequest& order,
             const std::function<Posting(const Bank& bank)>& decide);

// Up to when its jobs are known; k_dawn if none are.
Instant last_seen(const Cluster& cluster);

// The login of whoever runs the program.
std::string caller_login();

} // namespace tresor::bank
