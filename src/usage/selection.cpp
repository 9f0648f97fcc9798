#include "usage/selection.hpp"

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/job_id.hpp"
#include "slurm/state.hpp"
#include "usage/account_tree.hpp"
#include "usage/freshness.hpp"
#include "usage/suspects.hpp"
#include "usage/where.hpp"

#include <algorithm>

namespace tresor {
namespace {

using Names = std::vector<std::string>;

// The database knows only the number of a user whose job had no association.
Condition of_users(const Facts& facts, const Names& users) {
  std::vector<int64_t> uids;
  for (const Person& person : facts.all<Person>()) {
    if (person.uid && std::ranges::contains(users, *person.login)) {
      uids.push_back(*person.uid);
    }
  }
  Condition named = is_in(&Job::user, users);
  return uids.empty() ? named : any_of({named, all_of({negated(is_set(&Job::user)), is_in(&Job::uid, uids)})});
}

Condition of_accounts(const Facts& facts, const Names& accounts) {
  const AccountTree tree(facts);
  Names wanted = accounts;
  for (const std::string& account : accounts) {
    if (account == AccountTree::k_root) {
      return {};
    }
    wanted.append_range(tree.subtree(lower(account)));
  }
  return is_in(&Job::account, wanted);
}

Condition in_states(const Names& states) {
  Names wanted;
  for (const std::string& name : states) {
    const slurm::State* state = slurm::find_state(name);
    if (state == nullptr) {
      std::vector<std::string_view> known(slurm::states().size());
      std::ranges::transform(slurm::states(), known.begin(), &slurm::State::name);
      throw CallError("unknown state {}.{}", in_quotes(name), suggestion(name, known));
    }
    wanted.emplace_back(state->name);
  }
  return is_in(&Job::state, wanted);
}

Condition of_wckeys(const Names& wckeys) {
  Names wanted = wckeys;
  for (const std::string& wckey : wckeys) {
    wanted.push_back("*" + wckey);
  }
  return is_in(&Job::wckey, wanted);
}

// A plain number takes the whole array or heterogeneous job, as it does in sacct.
Condition of_jobs(const Names& jobs, std::vector<int64_t>& ids) {
  std::vector<int64_t> plain;
  std::vector<Condition> choices;
  for (const std::string& text : jobs) {
    const auto id = slurm::parse_job_id(text);
    if (!id || id->step) {
      throw CallError("{} is not a job id; write it as 1234, 1234_7 or 1234+1", in_quotes(text));
    }
    ids.push_back(id->base);
    const Condition same_base = equals(&Job::base_id, id->base);
    if (id->task || id->het_offset) {
      choices.push_back(all_of(
          {same_base, id->task ? equals(&Job::array_task, *id->task) : equals(&Job::het_offset, *id->het_offset)}));
    } else if (!id->pending_tasks.empty()) {
      choices.push_back(all_of({same_base, is_set(&Job::pending_tasks)}));
    } else {
      plain.push_back(id->base);
    }
  }
  choices.push_back(is_in(&Job::id, plain));
  choices.push_back(is_in(&Job::base_id, plain));
  return any_of(std::move(choices));
}

JobFilter filter_of(const Facts& facts, const Selection& selection) {
  JobFilter filter;
  const auto require = [&](const Names& names, const auto& condition_of) {
    if (!names.empty()) {
      filter.condition.parts.push_back(condition_of(names));
    }
  };
  require(selection.users, [&](const Names& names) { return of_users(facts, names); });
  require(selection.accounts, [&](const Names& names) { return of_accounts(facts, names); });
  require(selection.partitions, [](const Names& names) { return is_in(&Job::partition, names); });
  require(selection.qos, [](const Names& names) { return is_in(&Job::qos, names); });
  require(selection.states, in_states);
  require(selection.wckeys, of_wckeys);
  require(selection.jobs, [&](const Names& names) { return of_jobs(names, filter.ids); });
  if (selection.name_part) {
    filter.condition.parts.push_back(contains_text(&Job::name, *selection.name_part));
  }
  if (selection.only_suspect) {
    filter.condition.parts.push_back(is_set(&Job::suspect));
  }
  // A federation's job counts on the cluster that ran it. Its revoked copies are shown only when asked for.
  if (selection.states.empty()) {
    filter.condition.parts.push_back(negated(is_set(&Job::revoked)));
  }
  return filter;
}

} // namespace

Window window_of(const Selection& selection, const Zone& zone) {
  if (selection.period && (selection.from || selection.to)) {
    throw CallError("give either --period, or --from and --to");
  }
  if (selection.period) {
    return parse_period(*selection.period, zone);
  }
  const Window window{selection.from ? parse_moment(*selection.from, zone) : k_dawn,
                      selection.to ? parse_moment(*selection.to, zone) : k_forever};
  if (window.to <= window.from) {
    throw CallError("the window ends {} it starts: --from {} --to {}{}", window.to < window.from ? "before" : "as",
                    printable(*selection.from), printable(*selection.to),
                    window.to < window.from ? "" : "; --to is not included, and --period takes a single day");
  }
  return window;
}

std::vector<Scope> resolve(const Site& site, const Selection& selection) {
  if (site.snapshot.clusters().empty() && !site.snapshot.last_import()) {
    Snapshot::refuse_as_empty(site.snapshot.directory());
  }
  std::vector<int64_t> chosen;
  chosen.reserve(selection.clusters.size());
  for (const std::string& name : selection.clusters) {
    chosen.push_back(site.snapshot.cluster(name).id);
  }
  std::vector<Scope> scopes;
  for (const Cluster& cluster : site.snapshot.clusters()) {
    if (chosen.empty() || std::ranges::contains(chosen, cluster.id)) {
      const bool has_window = selection.from || selection.to || selection.period;
      Scope scope{cluster, has_window ? window_of(selection, cluster.zone()) : Window(),
                  filter_of(site.snapshot.facts(cluster), selection)};
      scope.filter.condition.parts.push_back(where_condition(site, cluster, selection.where, scope.window));
      scope.filter.condition.parts.push_back(present_in(scope.window));
      scope.filter.alive = scope.window;
      scopes.push_back(std::move(scope));
    }
  }
  return scopes;
}

void add_selection_notes(const Site& site, const Selection& selection, TableSink& table) {
  const std::vector<Scope> scopes = resolve(site, selection);
  add_suspect_note(site, scopes, table);
  for (const Scope& scope : scopes) {
    if (!scope.window.is_everything() && site.snapshot.holdings(scope.cluster).undated_jobs > 0) {
      JobFilter undated = filter_of(site.snapshot.facts(scope.cluster), selection);
      undated.condition = all_of({undated.condition, negated(is_set(&Job::run_start)), equals(&Job::started, 1),
                                  negated(is_suspect({Spoiled::run_time}))});
      if (const int64_t count = site.snapshot.count(scope.cluster, undated)) {
        table.note(fmt::format("The window leaves out {} without dates. Import them again with Start and End.",
                               counted(count, "job")));
      }
    }
    if (const auto warning = freshness_warning(site, scope.cluster, scope.window)) {
      table.note(*warning);
    }
  }
}

} // namespace tresor
