#include "usage/hardware/node_load.hpp"

#include "base/text.hpp"
#include "model/run.hpp"
#include "usage/hardware/shares.hpp"

#include <algorithm>
#include <unordered_map>

namespace tresor::usage {
namespace {

store::JobFilter filter_of(const JobSource& jobs, const store::Condition& condition) {
  return {store::all_of({condition, store::equals(&model::Job::started, int64_t{1}), store::present_in(jobs.window())}),
          jobs.window()};
}

// A job's GPUs are not unknown on a node that has none.
model::JobCounts counts_on(const derive::Hardware& hardware, model::JobCounts counts) {
  counts.gpu_unknown = hardware.gpus > 0 ? counts.gpu_unknown : 0;
  return counts;
}

using OnShare = std::function<void(const model::Job& job, const Share& share)>;

void scan_shares(const JobSource& jobs, const store::Condition& condition, const OnShare& on_share) {
  const store::JobQuery query{filter_of(jobs, condition),
                              {&model::Job::node_kinds, &model::Job::node_list, &model::Job::cpus, &model::Job::gpus,
                               &model::Job::mem_mib, &model::Job::run_start, &model::Job::run_end,
                               &model::Job::run_gaps}};
  jobs.snapshot.scan(jobs.cluster, query, [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
    for (const Share& share : shares_of_nodes(job, model::allocation_of(job), jobs.inventory)) {
      if (job.run_start) {
        on_share(job, share);
      }
    }
    return true;
  });
}

int64_t add_each_share(NodeTimeTotals& node_time, Measure measure, const JobSource& jobs,
                       const store::Condition& condition) {
  int64_t unplaced = 0;
  scan_shares(jobs, condition, [&](const model::Job& job, const Share& share) {
    if (share.hardware == nullptr) {
      unplaced += share.allocation.cpus * model::seconds_run(job, jobs.window());
      return;
    }
    const model::Usage rate = model::usage_for(share.allocation, 1);
    const model::JobCounts counts = model::count_job(job);
    node_time.add_span(measure, share.node, *share.hardware, {*job.run_start, *job.run_end}, rate,
                       counts_on(*share.hardware, counts));
    for (const Window& gap : model::parse_spans(job.run_gaps.value_or(""))) {
      node_time.add_gap(measure, share.node, *share.hardware, gap, rate);
    }
  });
  return unplaced;
}

// Returns the CPU seconds that are left out because their hardware is unknown.
int64_t add_sum(NodeTimeTotals& node_time, Measure measure, std::string_view node, const derive::Hardware* hardware,
                size_t period, const model::UsageTotals& totals) {
  if (hardware != nullptr && period != store::Snapshot::k_undated) {
    node_time.add_sum(measure, node, *hardware, period, totals.usage, counts_on(*hardware, totals.present));
  }
  return hardware == nullptr ? totals.usage.cpu_seconds : 0;
}

// Jobs on one node are summed on all cores, unless a sum for each node and period would outweigh the jobs.
int64_t add_by_node(NodeTimeTotals& node_time, Measure measure, const JobSource& jobs,
                    const store::Condition& condition) {
  constexpr size_t k_most_summed_periods = 64;
  if (jobs.edges.size() > k_most_summed_periods) {
    return add_each_share(node_time, measure, jobs, condition);
  }
  const store::Condition is_on_one =
      store::all_of({store::equals(&model::Job::nodes, int64_t{1}), store::is_set(&model::Job::node_list),
                     store::is_set(&model::Job::node_kinds), store::negated(spans_nodes())});
  int64_t unplaced = add_each_share(node_time, measure, jobs, store::all_of({condition, store::negated(is_on_one)}));
  jobs.snapshot.aggregate(jobs.cluster, filter_of(jobs, store::all_of({condition, is_on_one})),
                          {&model::Job::node_list, &model::Job::node_kinds}, jobs.edges,
                          [&](const model::Job& group, size_t period, const model::UsageTotals& totals) {
                            unplaced += add_sum(node_time, measure, *group.node_list,
                                                jobs.inventory.kind(*group.node_kinds), period, totals);
                          });
  return unplaced;
}

// Only the jobs on several kinds need grouping by their size.
int64_t add_by_kind(NodeTimeTotals& node_time, Measure measure, const JobSource& jobs,
                    const store::Condition& condition) {
  int64_t unplaced = 0;
  const auto add = [&](const derive::Hardware* hardware, size_t period, const model::Usage& usage,
                       const model::JobCounts& counts) {
    unplaced += add_sum(node_time, measure, "", hardware, period, {.usage = usage, .present = counts});
  };
  bool has_mixed_jobs = false;
  jobs.snapshot.aggregate(jobs.cluster, filter_of(jobs, condition), {&model::Job::node_kinds}, jobs.edges,
                          [&](const model::Job& group, size_t period, const model::UsageTotals& totals) {
                            if (group.node_kinds.value_or("").contains(',')) {
                              has_mixed_jobs = true;
                            } else {
                              add(jobs.inventory.kind(group.node_kinds.value_or("")), period, totals.usage,
                                  totals.present);
                            }
                          });
  if (has_mixed_jobs) {
    jobs.snapshot.aggregate(
        jobs.cluster, filter_of(jobs, store::all_of({condition, spans_kinds()})),
        {&model::Job::node_kinds, &model::Job::cpus, &model::Job::gpus, &model::Job::mem_mib}, jobs.edges,
        [&](const model::Job& group, size_t period, const model::UsageTotals& totals) {
          for (const Share& share : shares_of_kinds(group, model::allocation_of(group), jobs.inventory)) {
            add(share.hardware, period, model::usage_for(share.allocation, totals.usage.seconds), totals.present);
          }
        });
  }
  return unplaced;
}

// The change when a job starts or ends on a node. The sum of the changes so far is the node's load.
struct LoadChange {
  Instant moment = 0;
  int64_t cpus = 0;
  int64_t gpus = 0;
  int64_t mem_mib = 0;
  int64_t jobs_with_unknown_gpus = 0;
};

using LoadChanges = std::unordered_map<std::string, std::vector<LoadChange>, TextHash, std::equal_to<>>;

// Selects the jobs on GPU nodes or during maintenance. Only there does a node's load at each moment matter.
store::Condition matters_by_moment(const derive::Inventory& inventory, const ServiceHistory& service) {
  std::vector<store::Condition> parts;
  for (const derive::Hardware& kind : inventory.kinds()) {
    if (kind.gpus > 0) {
      parts.push_back(store::contains_text(&model::Job::node_kinds, kind.id));
    }
  }
  for (const Window& span : service.maintenance) {
    parts.push_back(store::all_of(
        {store::less_than(&model::Job::run_start, span.to), store::at_least(&model::Job::run_end, span.from + 1)}));
  }
  constexpr size_t k_most_parts = 200;
  return parts.size() > k_most_parts ? store::Condition() : store::any_of(std::move(parts));
}

LoadChanges read_load(const JobSource& jobs, const ServiceHistory& service) {
  LoadChanges changes;
  scan_shares(jobs, matters_by_moment(jobs.inventory, service), [&](const model::Job& job, const Share& share) {
    std::vector<LoadChange>& of_node = changes[share.node];
    const auto add = [&](Window span, int64_t sign) {
      const model::Allocation& held = share.allocation;
      const int64_t unknown = job.gpus ? 0 : sign;
      of_node.push_back({span.from, sign * held.cpus, sign * held.gpus, sign * held.mem_mib, unknown});
      of_node.push_back({span.to, -sign * held.cpus, -sign * held.gpus, -sign * held.mem_mib, -unknown});
    };
    add({*job.run_start, *job.run_end}, 1);
    for (const Window& gap : model::parse_spans(job.run_gaps.value_or(""))) {
      add(gap, -1);
    }
  });
  return changes;
}

// The length of time for which the load is read at once. It bounds the memory used.
int64_t slice_length(const JobSource& jobs) {
  constexpr int64_t k_jobs_in_a_slice = 2'000'000;
  const store::ClusterContents contents = jobs.snapshot.contents(jobs.cluster);
  const int64_t slices = contents.jobs / k_jobs_in_a_slice;
  return slices == 0 ? 366 * k_day : std::clamp(contents.period.seconds() / slices, k_day, 366 * k_day);
}

model::Usage unused_of(const derive::Hardware& hardware, const LoadChange& load = {}) {
  const auto left = [](int64_t capacity, int64_t held) { return std::max<int64_t>(capacity - held, 0); };
  return {1, left(hardware.cpus, load.cpus), left(hardware.gpus, load.gpus), left(hardware.mem_mib, load.mem_mib)};
}

// Slurm gives a node without RealMemory 1 MiB, so such a node never counts as out of memory.
bool strands_gpus(const derive::Hardware& hardware, const LoadChange& load) {
  const bool lacks_memory = hardware.mem_mib > 1 && load.mem_mib >= hardware.mem_mib - hardware.mem_reserved_mib;
  return load.gpus < hardware.gpus && load.jobs_with_unknown_gpus == 0 && (load.cpus >= hardware.cpus || lacks_memory);
}

void add_node(NodeTimeTotals& node_time, const std::string& node, std::span<const ServiceSpan> service_spans,
              Window slice, std::vector<LoadChange> changes) {
  std::ranges::sort(changes, {}, &LoadChange::moment);
  auto next = changes.begin();
  LoadChange load;
  for (const auto& [whole_span, hardware, service] : service_spans) {
    const Window span = whole_span.clipped_to(slice);
    if (hardware == nullptr || span.seconds() == 0) {
      continue;
    }
    node_time.add_span(Measure::capacity, node, *hardware, span, unused_of(*hardware));
    if (service == Service::down || service == Service::planned) {
      const Measure measure = service == Service::down ? Measure::down : Measure::planned_down;
      node_time.add_span(measure, node, *hardware, span, unused_of(*hardware));
      continue;
    }
    for (Instant from = span.from; from < span.to;) {
      for (; next != changes.end() && next->moment <= from; ++next) {
        load = {from, load.cpus + next->cpus, load.gpus + next->gpus, load.mem_mib + next->mem_mib,
                load.jobs_with_unknown_gpus + next->jobs_with_unknown_gpus};
      }
      const Window steady{from, next != changes.end() ? std::min(next->moment, span.to) : span.to};
      if (service == Service::maintenance) {
        node_time.add_span(Measure::planned_down, node, *hardware, steady, unused_of(*hardware, load));
      } else if (strands_gpus(*hardware, load)) {
        node_time.add_span(Measure::stranded, node, *hardware, steady, unused_of(*hardware, load));
      }
      from = steady.to;
    }
  }
}

} // namespace

int64_t add_allocations(NodeTimeTotals& node_time, Measure measure, const JobSource& jobs,
                        const store::Condition& condition) {
  return (node_time.needs_names() ? add_by_node : add_by_kind)(node_time, measure, jobs, condition);
}

void add_service(NodeTimeTotals& node_time, const JobSource& jobs, const ServiceHistory& service) {
  const int64_t length = slice_length(jobs);
  for (Instant from = jobs.window().from; from < jobs.window().to; from += length) {
    const std::array edges{from, std::min(from + length, jobs.window().to)};
    const JobSource slice{jobs.snapshot, jobs.cluster, jobs.inventory, edges};
    LoadChanges changes = read_load(slice, service);
    for (const auto& [node, service_spans] : service.nodes) {
      add_node(node_time, node, service_spans, slice.window(), std::move(changes[node]));
    }
  }
}

} // namespace tresor::usage
