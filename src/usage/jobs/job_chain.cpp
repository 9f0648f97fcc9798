#include "usage/jobs/job_chain.hpp"

#include "base/text.hpp"
#include "model/resources.hpp"
#include "slurm/dependency.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

namespace tresor::usage {
namespace {

using model::Job;

int64_t leading_id(const Job& job) {
  return job.base_id.value_or(job.id.value_or(0));
}

// A job that was submitted at some time to wait for another.
struct ChainLink {
  int64_t waiting = 0;
  int64_t awaited = 0;
  Instant submit = 0;
};

// By the id at either end.
using ChainLinks = std::multimap<int64_t, ChainLink>;

// Slurm uses ids again. It forgets a job soon after its end, so what comes this much later is about another job.
constexpr int64_t k_forgotten_after = k_day;

ChainLinks read_chain_links(const store::Snapshot& snapshot, const store::Cluster& cluster) {
  const store::JobQuery query{.filter = {.condition = store::any_of({store::is_set(&Job::dependency),
                                                                     store::contains_text(&Job::submit_line, "-d")})},
                              .columns = {&Job::id, &Job::base_id, &Job::submit, &Job::end, &Job::user, &Job::name,
                                          &Job::dependency, &Job::submit_line}};
  ChainLinks links;
  const auto link = [&](const Job& job, int64_t awaited) {
    const ChainLink found{.waiting = leading_id(job), .awaited = awaited, .submit = job.submit.value_or(0)};
    if (found.waiting != awaited) {
      links.insert({{found.waiting, found}, {awaited, found}});
    }
  };
  std::map<std::pair<Name, Name>, std::pair<int64_t, Instant>> last_singletons; // Their ids and ends.
  snapshot.scan(cluster, query, [&](const Job& job, std::span<const model::Step> /*steps*/) {
    const slurm::Dependency dependency = slurm::parse_dependency(
        fmt::format("{},{}", job.dependency.value_or(""),
                    slurm::dependency_option(job.submit_line.value_or(""), job.name.value_or(""))));
    for (const int64_t awaited : dependency.jobs) {
      link(job, awaited);
    }
    if (dependency.is_singleton) {
      auto& [last_id, last_end] = last_singletons[{Name(job.user), Name(job.name)}];
      if (last_id != 0 && last_end >= job.submit) {
        link(job, last_id);
      }
      last_id = leading_id(job);
      last_end = known_time(job.end).value_or(k_max_time);
    }
    return true;
  });
  return links;
}

// All attempts, tasks and components of one use of an id.
struct ChainMember {
  Window known_to_slurm;
  std::vector<Row> attempts;
  std::set<int64_t> awaited;
  bool is_in_chain = false;
};

class JobChain {
public:
  JobChain(const store::Snapshot& snapshot, const store::Cluster& cluster, int64_t id)
      : m_cluster(cluster), m_links(read_chain_links(snapshot, cluster)) {
    read_members(snapshot, connected_ids(id));
    if (!m_members[id].empty()) {
      follow(id, m_members[id].back());
    }
  }

  static std::vector<Column> columns(bool shows_cluster) {
    using enum ColumnType;
    return {{"cluster", "Cluster", text, !shows_cluster},
            {"job_id", "Job"},
            {"name", "Name"},
            {"state", "State"},
            {"submit", "Submitted", time, true},
            {"start", "Started", time},
            {"end", "Ended", time},
            {"elapsed_seconds", "Ran for", duration},
            {"cpu_seconds", "CPU", usage},
            {"gpu_seconds", "GPU", usage},
            {"depends_on", "Waited for"}};
  }

  static constexpr size_t k_submit_place = 4;
  static constexpr size_t k_first_sum_place = 7;

  std::vector<Row> rows() const {
    std::vector<Row> all;
    for (const auto& [id, uses] : m_members) {
      for (const ChainMember& member : uses) {
        for (const Row& attempt : member.is_in_chain ? std::span(member.attempts) : std::span<const Row>()) {
          all.emplace_back(attempt).emplace_back(fmt::to_string(fmt::join(member.awaited, ",")));
        }
      }
    }
    std::ranges::stable_sort(
        all, [](const Row& left, const Row& right) { return left[k_submit_place] < right[k_submit_place]; });
    return all;
  }

  // Jobs that the chain names, and that the store lacks.
  const std::set<int64_t>& missing() const { return m_missing; }

private:
  // Whatever the times, so that one query can read them all.
  std::vector<int64_t> connected_ids(int64_t first) const {
    std::set<int64_t> seen{first};
    for (std::vector<int64_t> open{first}; !open.empty();) {
      const auto [begin, end] = m_links.equal_range(open.back());
      open.pop_back();
      for (const auto& [id, link] : std::ranges::subrange(begin, end)) {
        if (const int64_t other = link.waiting == id ? link.awaited : link.waiting; seen.insert(other).second) {
          open.push_back(other);
        }
      }
    }
    return {seen.begin(), seen.end()};
  }

  void read_members(const store::Snapshot& snapshot, const std::vector<int64_t>& ids) {
    store::JobQuery query{
        .filter = {.condition = store::any_of({store::is_in(&Job::base_id, ids), store::is_in(&Job::id, ids)}),
                   .ids = ids},
        .columns = model::job_label_columns()};
    query.columns.insert(query.columns.end(), {&Job::name, &Job::state, &Job::submit, &Job::start, &Job::end,
                                               &Job::run_seconds, &Job::cpus, &Job::gpus});
    snapshot.scan(m_cluster, query, [&](const Job& job, std::span<const model::Step> /*steps*/) {
      std::vector<ChainMember>& uses = m_members[leading_id(job)];
      const Instant submit = job.submit.value_or(0);
      if (uses.empty() || submit >= uses.back().known_to_slurm.to) {
        uses.push_back({.known_to_slurm = {submit, submit}});
      }
      Instant& forgotten = uses.back().known_to_slurm.to;
      forgotten = std::max(forgotten, known_time(job.end).value_or(k_max_time) + k_forgotten_after);
      uses.back().attempts.push_back(attempt_row(job));
      return true;
    });
  }

  Row attempt_row(const Job& job) const {
    const Zone& zone = m_cluster.zone();
    const auto used = [&](const Int& count) {
      return count && job.run_seconds ? Value(*count * *job.run_seconds) : Value();
    };
    return {m_cluster.name,
            model::job_label(job),
            value_of(job.name),
            value_of(job.state),
            moment_of(job.submit, zone),
            moment_of(job.start, zone),
            moment_of(job.end, zone),
            value_of(job.run_seconds),
            used(job.cpus),
            used(job.gpus)};
  }

  ChainMember* member_at(int64_t id, Instant moment) {
    std::vector<ChainMember>& uses = m_members[id];
    // A requeue moves a job's submit time, so a job may be named before its only record begins.
    const auto use =
        std::ranges::find_if(uses, [&](const ChainMember& each) { return moment < each.known_to_slurm.to; });
    constexpr int64_t k_longest_requeue = 30 * k_day;
    return use != uses.end() && use->known_to_slurm.from <= moment + k_longest_requeue ? &*use : nullptr;
  }

  void follow(int64_t first_id, ChainMember& first) {
    first.is_in_chain = true;
    for (std::vector<std::pair<int64_t, ChainMember*>> open{{first_id, &first}}; !open.empty();) {
      const auto [id, member] = open.back();
      open.pop_back();
      const auto [begin, end] = m_links.equal_range(id);
      for (const ChainLink& link : std::views::values(std::ranges::subrange(begin, end))) {
        if (member_at(id, link.submit) != member) {
          continue;
        }
        const int64_t other_id = link.waiting == id ? link.awaited : link.waiting;
        if (link.waiting == id) {
          member->awaited.insert(other_id);
        }
        ChainMember* other = member_at(other_id, link.submit);
        if (other == nullptr) {
          m_missing.insert(other_id);
        } else if (!std::exchange(other->is_in_chain, true)) {
          open.emplace_back(other_id, other);
        }
      }
    }
  }

  const store::Cluster& m_cluster;
  ChainLinks m_links;
  std::map<int64_t, std::vector<ChainMember>> m_members; // The uses of each id, in order.
  std::set<int64_t> m_missing;
};

// A sum is unknown if one of its parts is.
Row chain_totals(std::span<const Row> rows) {
  Row totals(rows.front().size());
  for (size_t place = JobChain::k_first_sum_place; place + 1 < totals.size(); ++place) {
    Int sum = 0;
    for (const Row& row : rows) {
      const auto* part = std::get_if<int64_t>(&row[place]);
      sum = sum && part != nullptr ? Int(*sum + *part) : Int();
    }
    totals[place] = value_of(sum);
  }
  return totals;
}

} // namespace

bool report_job_chain(const Site& site, const Selection& selection, TableSink& table) {
  const std::vector<Scope> scopes = resolve(site, selection);
  std::vector<Row> rows;
  std::set<int64_t> missing;
  for (const Scope& scope : scopes) {
    Int id;
    site.snapshot.scan(scope.cluster, {.filter = scope.filter, .columns = {&Job::id, &Job::base_id}},
                       [&](const Job& job, std::span<const model::Step> /*steps*/) {
                         id = leading_id(job);
                         return true;
                       });
    if (id) {
      const JobChain chain(site.snapshot, scope.cluster, *id);
      rows.append_range(chain.rows());
      missing.insert_range(chain.missing());
    }
  }
  if (rows.empty()) {
    return false;
  }
  table.columns(JobChain::columns(scopes.size() > 1));
  for (const Row& row : rows) {
    table.row(row);
  }
  table.totals(chain_totals(rows));
  if (!missing.empty()) {
    table.note(fmt::format("The chain also names jobs that cannot be shown: {}.", fmt::join(missing, ", ")));
  }
  if (std::ranges::all_of(rows, [](const Row& row) { return row.back() == Value(std::string()); })) {
    table.note("The records show no dependency. Slurm's database has only those on the submit line; those in #SBATCH "
               "lines need 'tresor sync --scontrol' while the job waits.");
  }
  return true;
}

} // namespace tresor::usage
