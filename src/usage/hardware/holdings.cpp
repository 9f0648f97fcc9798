#include "usage/hardware/holdings.hpp"

#include "base/threads.hpp"
#include "usage/hardware/holding_reader.hpp"

#include <algorithm>
#include <atomic>

namespace tresor::usage {
namespace {

// The jobs that ran in the slice, and those whose nodes may have booted for them in it.
store::Condition touches_slice(Window slice) {
  using model::Job;
  return store::all_of(
      {store::at_least(&Job::run_end, slice.from + 1),
       store::any_of({store::less_than(&Job::run_start, slice.to), store::at_least(&Job::configuring_seconds, 1)})});
}

store::Condition ran_on_kinds(std::span<const derive::Hardware* const> kinds) {
  constexpr size_t k_most_parts = 200;
  std::vector<store::Condition> parts;
  for (const derive::Hardware* kind : kinds) {
    parts.push_back(store::contains_text(&model::Job::node_kinds, kind->id));
  }
  return parts.size() > k_most_parts ? store::Condition() : store::any_of(std::move(parts));
}

} // namespace

Holdings::Holdings(const JobSource& jobs, const ServiceHistory& service, Window slice, const Request& request)
    : m_jobs(jobs), m_service(service), m_slice(slice), m_request(request) {
  for (size_t worker = 0; worker < worker_threads(); ++worker) {
    m_readers.push_back(std::make_unique<HoldingReader>(jobs, slice, request, worker, worker_threads()));
  }
  const store::Condition wanted =
      store::all_of({touches_slice(slice), jobs.gpus.type ? ran_on_kinds(jobs.gpus.kinds) : store::Condition()});
  if (jobs.selected) {
    read(store::all_of({wanted, *jobs.selected}), true);
    read(store::all_of({wanted, store::negated(*jobs.selected)}), false);
  } else {
    read(wanted, false);
  }
  for (const std::unique_ptr<HoldingReader>& reader : m_readers) {
    reader->holdings.finish_run();
  }
}

Holdings::~Holdings() = default;

void Holdings::read(const store::Condition& condition, bool is_selected) {
  using model::Job;
  store::JobQuery query{.filter = {.condition = condition, .alive = m_slice},
                        .columns = {&Job::node_kinds, &Job::node_list, &Job::cpus, &Job::gpus, &Job::mem_mib,
                                    &Job::run_start, &Job::run_end, &Job::run_gaps, &Job::configuring_seconds,
                                    &Job::configuring_charged, &Job::configuring_cause}};
  query.columns.append_range(m_request.columns);
  if (m_jobs.gpus.type) {
    query.columns.emplace_back(&Job::other_tres);
  }
  const bool is_grouped = m_request.columns.empty() && !m_jobs.gpus.type;
  std::vector<store::Snapshot::OnBatch> readers;
  readers.reserve(m_readers.size());
  for (const std::unique_ptr<HoldingReader>& reader : m_readers) {
    readers.emplace_back([&own = *reader, is_selected, is_grouped](store::JobBatch& batch) {
      is_grouped ? own.add_by_groups(batch, is_selected) : own.add_with_tags(batch, is_selected);
    });
  }
  const model::JobColumns by = is_grouped ? model::JobColumns{&Job::node_list, &Job::node_kinds} : m_request.columns;
  m_jobs.snapshot.scan_in_parallel(m_jobs.cluster, query, by, readers);
}

NodeLoad Holdings::load_of(std::string_view node) const {
  std::vector<std::span<const Holding>> pieces;
  std::vector<Window> boots;
  for (const std::unique_ptr<HoldingReader>& reader : m_readers) {
    if (const auto found = reader->nodes.find(node); found != reader->nodes.end()) {
      reader->holdings.find(found->second.number, pieces);
      boots.append_range(found->second.boots);
    }
  }
  return {.holdings = joined_by_start(pieces, m_slice),
          .service = service_of_node(m_service, m_jobs.inventory, node, m_slice, boots)};
}

void Holdings::each_node(
    const std::function<void(size_t worker, std::string_view node, const NodeLoad& load)>& on_node) const {
  std::vector<std::string_view> names;
  names.reserve(m_service.nodes.size());
  for (const auto& [name, spans] : m_service.nodes) {
    names.emplace_back(name);
  }
  for (const std::unique_ptr<HoldingReader>& reader : m_readers) {
    for (const auto& [name, node] : reader->nodes) {
      names.emplace_back(name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());

  std::atomic<size_t> next = 0;
  run_workers(m_readers.size(), [&](size_t worker) {
    for (size_t place = next++; place < names.size(); place = next++) {
      on_node(worker, names[place], load_of(names[place]));
    }
  });
}

const SpreadJob& Holdings::spread_job(const Holding& holding) const {
  return m_readers[holding.tag % m_readers.size()]->spread_jobs[holding.tag / m_readers.size()];
}

int64_t Holdings::cpu_seconds_without_nodes() const {
  int64_t seconds = 0;
  for (const std::unique_ptr<HoldingReader>& reader : m_readers) {
    seconds += reader->cpu_seconds_without_nodes;
  }
  return seconds;
}

bool Holdings::knows_boots() const {
  return std::ranges::any_of(m_readers,
                             [](const std::unique_ptr<HoldingReader>& reader) { return reader->knows_boots; });
}

} // namespace tresor::usage
