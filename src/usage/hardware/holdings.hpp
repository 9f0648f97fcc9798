// What jobs held on each node, in a slice of time.
#pragma once

#include "base/text.hpp"
#include "model/resources.hpp"
#include "usage/hardware/job_source.hpp"
#include "usage/hardware/service.hpp"

#include <deque>
#include <unordered_map>

namespace tresor::usage {

// One job's part of one node, without a pause. It is small because a slice has millions of them.
struct Holding {
  static constexpr uint32_t k_no_kind = (1U << 28) - 1;

  uint32_t from = 0;
  uint32_t to = 0;
  int32_t cpus = 0;
  int32_t gpus = 0;
  int64_t mem_mib = 0;
  uint32_t tag = 0; // What Holdings::Request::tag_of gave; otherwise it stands for Holdings::spread_job().
  uint32_t kind : 28 = k_no_kind; // The place in Inventory::kinds() of the hardware that the job started on.
  uint32_t is_selected : 1 = 0;
  uint32_t has_unknown_gpus : 1 = 0;
  uint32_t is_estimate : 1 = 0; // The job has several nodes, and Slurm stores only its totals.

  Window span() const { return {from, to}; }
  NodeAmounts amounts() const { return {.cpus = cpus, .mem_mib = mem_mib, .gpus = gpus}; }

  // The job's hardware if that is known, and else the node's.
  const derive::Hardware* hardware(const derive::Inventory& inventory, const derive::Hardware* of_node) const {
    return kind != k_no_kind ? &inventory.kinds()[kind] : of_node;
  }
};

// One node in a slice.
struct NodeLoad {
  std::vector<Holding> holdings;    // By their start.
  std::vector<ServiceSpan> service; // They fill the slice.
};

// A job on several nodes.
struct SpreadJob {
  Instant start = 0;
  std::string_view node_list; // Lives as long as the Holdings.

  auto operator<=>(const SpreadJob&) const = default;
};

class HoldingReader;

class Holdings {
public:
  // The functions are called from several threads at once. Each `worker`, below worker_threads(), is one thread's.
  struct Request {
    model::JobColumns columns; // What tag_of reads. Without any, all jobs are alike, and their tag may be 0.
    std::function<uint32_t(size_t worker, const model::Job& job)> tag_of;

    // For each node of a job that lacks an amount. `is_new_kind` is false for its further nodes of the same hardware.
    std::function<void(const model::Job& job, std::string_view node, const derive::Hardware* hardware,
                       model::JobCounts unknown, bool is_new_kind)>
        on_unknown;
  };

  // Reads the jobs on all cores. All arguments must outlive it.
  Holdings(const JobSource& jobs, const ServiceHistory& service, Window slice, const Request& request);
  ~Holdings();

  // Gives each node that has jobs or is part of the cluster, on all cores. The names live as long as this object.
  void each_node(const std::function<void(size_t worker, std::string_view node, const NodeLoad& load)>& on_node) const;

  NodeLoad load_of(std::string_view node) const;

  // For a holding that is an estimate, unless the request gave tags.
  const SpreadJob& spread_job(const Holding& holding) const;

  int64_t cpu_seconds_without_nodes() const;
  bool knows_boots() const;

private:
  void read(const store::Condition& condition, bool is_selected);

  const JobSource& m_jobs;
  const ServiceHistory& m_service;
  Window m_slice;
  const Request& m_request;
  std::vector<std::unique_ptr<HoldingReader>> m_readers;
};

// Goes through a node's time in order. Calls visitor.start(index, service) and visitor.end(index) for each holding, and
// visitor.steady(span, service) for each span in which nothing changes.
template <typename Visitor>
void sweep_node(const NodeLoad& load, Visitor& visitor) {
  constexpr int k_index_bits = 32;
  std::vector<uint64_t> running; // A heap of each holding's end, above its index.
  const auto first_end = [&] {
    return running.empty() ? k_max_time : static_cast<Instant>(running[0] >> k_index_bits);
  };
  const auto end_first = [&] {
    visitor.end(static_cast<uint32_t>(running[0]));
    std::ranges::pop_heap(running, std::greater());
    running.pop_back();
  };
  size_t next = 0;
  const auto next_start = [&] { return next < load.holdings.size() ? Instant{load.holdings[next].from} : k_max_time; };
  for (const ServiceSpan& service : load.service) {
    for (Instant from = service.span.from; from < service.span.to;) {
      while (first_end() <= from) {
        end_first();
      }
      for (; next_start() <= from; ++next) {
        visitor.start(next, service);
        running.push_back((uint64_t{load.holdings[next].to} << k_index_bits) | next);
        std::ranges::push_heap(running, std::greater());
      }
      const Instant to = std::min({service.span.to, first_end(), next_start()});
      visitor.steady(Window{from, to}, service);
      from = to;
    }
  }
  while (!running.empty()) {
    end_first();
  }
}

} // namespace tresor::usage
