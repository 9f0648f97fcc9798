#include "usage/jobs/node_occupancy.hpp"

#include "model/run.hpp"
#include "slurm/hostlist.hpp"
#include "usage/hardware/shares.hpp"

#include <algorithm>

namespace tresor::usage {
namespace {

// Without an inventory, each node has an equal part.
std::vector<Share> cpus_by_node(const model::Job& job, const derive::Inventory& inventory) {
  const model::Job placed{
      .node_list = job.node_list, .run_start = job.run_start, .node_kinds = job.node_kinds.value_or("")};
  return shares_of_nodes(placed, {.cpus = job.cpus.value_or(0)}, inventory);
}

// The length of time that has about as many jobs as may be kept in memory.
int64_t most_seconds_ahead(const store::ClusterContents& contents) {
  constexpr int64_t k_jobs_in_memory = 500'000;
  return std::max(contents.period.seconds() / (contents.jobs / k_jobs_in_memory + 1), k_hour);
}

} // namespace

model::JobColumns NodeOccupancy::columns() {
  return {&model::Job::submit,    &model::Job::run_start,  &model::Job::run_end, &model::Job::run_gaps,
          &model::Job::node_list, &model::Job::node_kinds, &model::Job::cpus};
}

void NodeOccupancy::read(Window window) {
  m_window = window;
  m_levels.clear();
  const store::JobQuery query{
      .filter = {.condition = store::all_of({store::present_in(window), store::at_least(&model::Job::run_seconds, 1),
                                             store::is_set(&model::Job::node_list)}),
                 .alive = window,
                 .includes_hidden = true},
      .columns = columns()};
  m_snapshot.scan(m_cluster, query, [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
    const std::vector<Window> gaps = model::parse_spans(job.run_gaps.value_or(""));
    for (const Share& share : cpus_by_node(job, m_inventory)) {
      std::vector<Level>& changes = m_levels[share.node];
      const int64_t cpus = share.allocation.cpus;
      changes.insert(changes.end(), {{*job.run_start, cpus}, {*job.run_end, -cpus}});
      for (const Window& gap : gaps) {
        changes.insert(changes.end(), {{gap.from, -cpus}, {gap.to, cpus}});
      }
    }
    return true;
  });
  for (auto& [node, levels] : m_levels) {
    std::ranges::sort(levels, {}, &Level::since);
    for (size_t index = 1; index < levels.size(); ++index) {
      const Level& before = levels[index - 1];
      levels[index].cpus += before.cpus;
      levels[index].cpu_seconds_before = before.cpu_seconds_before + before.cpus * (levels[index].since - before.since);
    }
  }
}

Int NodeOccupancy::cpu_seconds_on_nodes_of(const model::Job& job) {
  const std::vector<std::string> nodes =
      slurm::expand_hostlist(job.node_list.value_or("")).value_or(std::vector<std::string>());
  if (nodes.empty() || !job.run_start || !job.run_end) {
    return std::nullopt;
  }
  if (*job.run_start < m_window.from || *job.run_end > m_window.to) {
    // The first read covers only this job, so a report on one job stays cheap. Each later read looks further ahead.
    const Instant from = job.submit > 0 && m_seconds_ahead > 0 ? std::min(*job.submit, *job.run_start) : *job.run_start;
    read({from, *job.run_end + m_seconds_ahead});
    m_seconds_ahead = std::min(8 * m_seconds_ahead + k_day, most_seconds_ahead(m_snapshot.contents(m_cluster)));
  }
  int64_t cpu_seconds = 0;
  for (const std::string& node : nodes) {
    const std::vector<Level>& levels = m_levels[node];
    const auto until = [&](Instant moment) -> int64_t {
      const auto after = std::ranges::upper_bound(levels, moment, {}, &Level::since);
      if (after == levels.begin()) {
        return 0;
      }
      const Level& level = *std::prev(after);
      return level.cpu_seconds_before + level.cpus * (moment - level.since);
    };
    cpu_seconds += until(*job.run_end) - until(*job.run_start);
  }
  return cpu_seconds;
}

} // namespace tresor::usage
