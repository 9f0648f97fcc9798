// add_service(): what became of each node's capacity, moment by moment.

#include "usage/hardware/holdings.hpp"
#include "usage/hardware/node_load.hpp"
#include "usage/hardware/rebalance.hpp"

#include <algorithm>
#include <mutex>

namespace tresor::usage {
namespace {

// The visitor of sweep_node() that adds up one node.
class CapacitySums {
public:
  [[gnu::flatten]] CapacitySums(const JobSource& jobs, const NodeLoad& load) : m_jobs(jobs), m_load(load) {
    sweep_node(load, *this);
    add_plain_time();
  }

  void start(size_t index, const ServiceSpan& /*service*/) { change_load<1>(m_load.holdings[index]); }
  void end(size_t index) { change_load<-1>(m_load.holdings[index]); }

  void steady(Window span, const ServiceSpan& service) {
    if (span.to <= m_period_end && service.service == Service::up && service.hardware == m_hardware &&
        has_plain_load()) {
      m_plain.seconds += span.to - span.from;
      m_plain.occupied.add(m_held, span.to - span.from);
    } else if (service.service != Service::absent || m_running > 0) {
      add_span(span, service);
    }
  }

  // Not inlined, which keeps the sweep's loop small.
  [[gnu::noinline]] void add_span(Window span, const ServiceSpan& service) {
    const Window whole = span;
    add_plain_time();
    if (service.hardware != m_hardware) {
      use_hardware(*service.hardware);
    }
    while (span.seconds() > 0) {
      if (span.from >= m_period_end) {
        m_period = period_of(span.from);
        m_period_end = m_jobs.edges[m_period + 1];
      }
      const Window part{span.from, std::min(span.to, m_period_end)};
      divide(service.service, [&](const derive::Hardware& hardware, Measure measure, const NodeAmounts& amounts) {
        sums_of(hardware)[static_cast<size_t>(measure)].add(amounts, part.seconds());
      });
      span.from = part.to;
      if (span.seconds() > 0) {
        span.from = add_whole_periods(span, service.service);
      }
    }
    if (std::exchange(m_is_overfull, false) && m_estimates > 0) {
      overfull_by_estimates.add(whole);
    }
  }

  // A sign of -1 takes out what was added before.
  void add_to(NodeTimeTotals& node_time, std::string_view node, int64_t sign) const {
    const auto counted_part = [&](const NodeAmounts& amounts, const derive::Hardware& hardware) {
      NodeAmounts part;
      part.add(m_jobs.gpus.counted_part(amounts, hardware), sign);
      return part;
    };
    for (PeriodSums cell : m_periods) {
      for (NodeAmounts& sum : cell.sums) {
        sum = counted_part(sum, *cell.hardware);
      }
      node_time.add_period(node, *cell.hardware, cell.period, cell.sums);
    }
    for (const auto& [hardware, measure, span, rate] : m_long_spans) {
      node_time.add_span(measure, node, *hardware, span, counted_part(rate, *hardware).as_usage());
    }
  }

  model::Coverage overfull_by_estimates;
  bool has_unknown_size = false;
  bool has_inferred_size = false;

private:
  struct PeriodSums {
    const derive::Hardware* hardware = nullptr;
    size_t period = 0;
    NodeTimeTotals::MeasureAmounts sums;
  };

  struct LongSpan {
    const derive::Hardware* hardware = nullptr;
    Measure measure = Measure::capacity;
    Window span;
    NodeAmounts rate;
  };

  // What the jobs that started on one kind of hardware hold.
  struct KindLoad {
    uint32_t kind = 0;
    const derive::Hardware* hardware = nullptr; // Null for the node's own.
    NodeAmounts held;
    NodeAmounts selected;
  };

  // The time of the current period and hardware in which has_plain_load() held, and which is not in the sums yet.
  struct PlainTime {
    int64_t seconds = 0;
    NodeAmounts occupied;
  };

  // Whether divide() would give the node's size as capacity and all that is held as occupied, and nothing else.
  bool has_plain_load() const {
    return m_selected == 0 && m_kinds.size() == 1 && m_kinds.front().hardware == m_hardware && m_hardware->has_size() &&
           m_held.at_most(m_size) == m_held && !strands_gpus();
  }

  void add_plain_time() {
    if (const PlainTime plain = std::exchange(m_plain, {}); plain.seconds > 0) {
      NodeTimeTotals::MeasureAmounts& sums = sums_of(*m_hardware);
      sums[static_cast<size_t>(Measure::capacity)].add(m_size, plain.seconds);
      sums[static_cast<size_t>(Measure::occupied)].add(plain.occupied);
    }
  }

  size_t period_of(Instant moment) const {
    return static_cast<size_t>(std::ranges::upper_bound(m_jobs.edges, moment) - m_jobs.edges.begin()) - 1;
  }

  void use_hardware(const derive::Hardware& hardware) {
    m_hardware = &hardware;
    m_size = m_jobs.gpus.size_of(hardware);
    has_unknown_size |= !hardware.has_size();
    has_inferred_size |= hardware.has_size() && hardware.is_inferred;
  }

  KindLoad& load_of_kind(const Holding& holding) {
    for (KindLoad& load : m_kinds) {
      if (load.kind == holding.kind) [[likely]] {
        return load;
      }
    }
    return m_kinds.emplace_back(uint32_t{holding.kind}, holding.hardware(m_jobs.inventory, nullptr));
  }

  template <int Sign>
  void change_load(const Holding& holding) {
    KindLoad& of_kind = load_of_kind(holding);
    of_kind.held.add(holding.amounts(), Sign);
    m_held.add(holding.amounts(), Sign);
    if (holding.is_selected) {
      of_kind.selected.add(holding.amounts(), Sign);
      m_selected += Sign;
    }
    m_running += Sign;
    m_estimates += Sign * int{holding.is_estimate};
    m_unknown_gpus += Sign * int{holding.has_unknown_gpus};
  }

  NodeTimeTotals::MeasureAmounts& sums_of(const derive::Hardware& hardware) {
    for (auto cell = m_periods.rbegin(); cell != m_periods.rend() && cell->period == m_period; ++cell) {
      if (cell->hardware == &hardware) {
        return cell->sums;
      }
    }
    return m_periods.emplace_back(&hardware, m_period).sums;
  }

  // For a span that starts at an edge. Returns the end of its last whole period.
  Instant add_whole_periods(Window span, Service service) {
    const Window whole{span.from, m_jobs.edges[period_of(span.to)]};
    if (whole.seconds() > 0) {
      divide(service, [&](const derive::Hardware& hardware, Measure measure, const NodeAmounts& amounts) {
        m_long_spans.push_back({&hardware, measure, whole, amounts});
      });
    }
    return whole.to;
  }

  // Slurm gives a node without RealMemory 1 MiB, so such a node never counts as out of memory.
  bool strands_gpus() const {
    const bool lacks_memory = m_size.mem_mib > 1 && m_held.mem_mib >= m_size.mem_mib - m_hardware->mem_reserved_mib;
    return m_held.gpus < m_size.gpus && m_unknown_gpus == 0 && (m_held.cpus >= m_size.cpus || lacks_memory);
  }

  // Gives each measure's part of one second. What a job holds counts under the hardware that it started on, as in
  // `usage`, and takes that much of the capacity with it.
  template <typename Add>
  void divide(Service service, const Add& add) {
    const NodeAmounts size = m_hardware->has_size() ? m_size : m_held;
    // An inferred size may be the average of unlike nodes, so it limits nothing.
    NodeAmounts room = m_hardware->is_inferred ? m_held : size;
    NodeAmounts own_capacity = size;
    for (const KindLoad& load : m_kinds) {
      const derive::Hardware& hardware = load.hardware != nullptr ? *load.hardware : *m_hardware;
      if (load.held == NodeAmounts()) {
        continue;
      }
      const NodeAmounts occupied = load.held.at_most(room);
      room = room.less(occupied);
      add(hardware, Measure::occupied, occupied);
      if (occupied != load.held) {
        add(hardware, Measure::overcommitted, load.held.less(occupied));
        m_is_overfull = true;
      }
      if (load.selected != NodeAmounts()) {
        add(hardware, Measure::selected, load.selected.at_most(occupied));
      }
      if (&hardware != m_hardware) {
        add(hardware, Measure::capacity, occupied);
        own_capacity = own_capacity.less(occupied);
      }
    }
    add(*m_hardware, Measure::capacity, own_capacity);
    divide_unused(service, size.less(m_held), add);
  }

  template <typename Add>
  void divide_unused(Service service, const NodeAmounts& unused, const Add& add) const {
    switch (service) {
    case Service::powered_off:
      add(*m_hardware, Measure::powered_off, unused);
      [[fallthrough]];
    case Service::maintenance:
      add(*m_hardware, Measure::planned_down, unused);
      break;
    case Service::down:
      add(*m_hardware, Measure::down, unused);
      break;
    case Service::booting:
      add(*m_hardware, Measure::booting, unused);
      break;
    case Service::up:
    case Service::absent:
      if (strands_gpus()) {
        add(*m_hardware, Measure::stranded, unused);
      }
    }
  }

  const JobSource& m_jobs;
  const NodeLoad& m_load;
  std::vector<PeriodSums> m_periods;
  std::vector<LongSpan> m_long_spans;

  // At the current moment.
  const derive::Hardware* m_hardware = nullptr;
  NodeAmounts m_size;
  size_t m_period = 0;
  Instant m_period_end = k_min_time;
  std::vector<KindLoad> m_kinds;
  NodeAmounts m_held;
  PlainTime m_plain;
  bool m_is_overfull = false;
  int m_running = 0;
  int m_selected = 0;
  int m_estimates = 0;
  int m_unknown_gpus = 0;
};

class CapacityReader {
public:
  CapacityReader(NodeTimeTotals& node_time, const JobSource& jobs, const ServiceHistory& service)
      : m_node_time(node_time), m_jobs(jobs), m_service(service) {}

  void add_slice(Window slice) {
    const Holdings::Request request{.on_unknown = std::bind_front(&CapacityReader::count_unknown, this, slice)};
    const Holdings holdings(m_jobs, m_service, slice, request);
    m_evidence.cpu_seconds_without_nodes += holdings.cpu_seconds_without_nodes();
    m_evidence.knows_boots |= holdings.knows_boots();
    Overfill overfill;
    std::vector<Window> overfull_times;
    holdings.each_node([&](size_t /*worker*/, std::string_view node, const NodeLoad& load) {
      const CapacitySums sums(m_jobs, load);
      const std::scoped_lock lock(m_mutex);
      sums.add_to(m_node_time, node, 1);
      const auto list_if = [&](bool applies, std::set<std::string>& nodes) {
        if (applies) {
          nodes.emplace(node);
        }
      };
      list_if(!sums.overfull_by_estimates.spans().empty(), overfill.nodes);
      overfull_times.append_range(sums.overfull_by_estimates.spans());
      list_if(sums.has_unknown_size, m_evidence.unknown_nodes);
      list_if(sums.has_inferred_size, m_evidence.inferred_nodes);
    });
    std::ranges::sort(overfull_times);
    for (const Window& span : overfull_times) {
      overfill.times.add(span);
    }
    for (const auto& [node, moves] : rebalance(holdings, m_jobs.gpus, overfill)) {
      NodeLoad load = overfill.load_of(holdings, node);
      CapacitySums(m_jobs, load).add_to(m_node_time, node, -1);
      load.holdings.append_range(moves);
      std::ranges::stable_sort(load.holdings, {}, &Holding::from);
      CapacitySums(m_jobs, load).add_to(m_node_time, node, 1);
    }
  }

  LoadEvidence take_evidence() { return std::move(m_evidence); }

private:
  // Counts a job once, in the slice in which it enters the window.
  void count_unknown(Window slice, const model::Job& job, std::string_view node, const derive::Hardware* known,
                     model::JobCounts counts, bool is_new_kind) {
    const Window run = Window{*job.run_start, *job.run_end}.clipped_to(m_jobs.window());
    if (run.seconds() == 0 || !slice.contains(run.from) || !(is_new_kind || m_node_time.needs_names())) {
      return;
    }
    const derive::Hardware& hardware = known != nullptr ? *known : unknown_hardware();
    const bool may_have_gpus = m_jobs.gpus.size_of(hardware).gpus > 0 || !hardware.has_size();
    const NodeAmounts unknown = m_jobs.gpus.counted_part(
        {.cpus = counts.cpu_unknown, .mem_mib = counts.mem_unknown, .gpus = may_have_gpus ? counts.gpu_unknown : 0},
        hardware);
    if (unknown != NodeAmounts()) {
      const std::scoped_lock lock(m_mutex);
      m_node_time.add_span(
          Measure::occupied, node, hardware, run, {},
          {.all = 1, .cpu_unknown = unknown.cpus, .gpu_unknown = unknown.gpus, .mem_unknown = unknown.mem_mib});
    }
  }

  NodeTimeTotals& m_node_time;
  const JobSource& m_jobs;
  const ServiceHistory& m_service;
  LoadEvidence m_evidence;
  std::mutex m_mutex;
};

} // namespace

LoadEvidence add_service(NodeTimeTotals& node_time, const JobSource& jobs, const ServiceHistory& service) {
  node_time.set_gpu_type(jobs.gpus.type);
  CapacityReader reader(node_time, jobs, service);
  for (const Window& slice : jobs.slices()) {
    reader.add_slice(slice);
  }
  return reader.take_evidence();
}

} // namespace tresor::usage
