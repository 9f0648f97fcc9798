// Snapshot::aggregate. DuckDB scans and groups on all cores, and hands each group's jobs to a Series.

#include "model/group_series.hpp"
#include "model/resources.hpp"
#include "model/run.hpp"
#include "model/suspect.hpp"
#include "store/read/unloaded_columns.hpp"
#include "store/segments/segment_sql.hpp"
#include "store/snapshot.hpp"

#include <bit>
#include <deque>
#include <mutex>
#include <set>

#include <fmt/format.h>

namespace tresor::store {
namespace {

// The aggregate's arguments after the handle's number. The columns that a group's changes depend on follow them.
model::JobColumns measure_columns() {
  model::JobColumns columns{&model::Job::run_start,   &model::Job::run_end,   &model::Job::run_gaps,
                            &model::Job::run_seconds, &model::Job::recovered, &model::Job::gpus_least,
                            &model::Job::gpus_most,   &model::Job::suspect};
  columns.append_range(model::allocation_columns());
  return columns;
}

struct Measures {
  explicit Measures(duckdb_data_chunk input) : chunk(input) {}
  ColumnData column() { return ColumnData(duckdb_data_chunk_get_vector(chunk, next++)); }

  template <size_t... Index>
  std::array<ColumnData, sizeof...(Index)> columns(std::index_sequence<Index...> /*indexes*/) {
    return {(static_cast<void>(Index), column())...};
  }

  duckdb_data_chunk chunk;
  idx_t next = 0;
  ColumnData handle = column();
  ColumnData run_start = column();
  ColumnData run_end = column();
  ColumnData run_gaps = column();
  ColumnData run_seconds = column();
  ColumnData recovered = column();
  ColumnData gpus_least = column();
  ColumnData gpus_most = column();
  ColumnData suspect = column();
  std::array<ColumnData, model::k_allocated_resources.size()> counts =
      columns(std::make_index_sequence<model::k_allocated_resources.size()>());
};

// Owns the series; the aggregate's state is only a pointer to one.
class SeriesPool {
public:
  SeriesPool(std::span<const Instant> edges, const Snapshot::GroupChanges& changes)
      : m_edges(edges), m_changes(changes) {}

  // For the group of the job in that row.
  model::GroupSeries* new_series(const Measures& in, size_t row) {
    const std::scoped_lock lock(m_mutex);
    return &m_series.emplace_back(edges_with(m_changes.of ? changes_of(in, row) : std::vector<Instant>()));
  }

  bool counts_undated() const { return Window{m_edges.front(), m_edges.back()}.is_everything(); }

private:
  std::vector<Instant> changes_of(const Measures& in, size_t row) const {
    model::Job group;
    Arena arena;
    idx_t argument = in.next;
    for (const model::JobColumn column : m_changes.columns) {
      const ColumnData values(duckdb_data_chunk_get_vector(in.chunk, argument++));
      if (column->number != nullptr) {
        group.*column->number = values.number(row);
      } else if (const Text text = values.text(row)) {
        group.*column->text = arena.keep(unescape_stray_bytes(*text));
      }
    }
    std::vector<Instant> changes = m_changes.of(group);
    std::erase_if(changes, [&](Instant change) { return change <= m_edges.front() || change >= m_edges.back(); });
    return changes;
  }

  const model::GroupEdges& edges_with(const std::vector<Instant>& changes) {
    const auto [entry, is_new] = m_edges_by_changes.try_emplace(changes);
    if (is_new) {
      entry->second.changes = changes;
      std::ranges::set_union(m_edges, changes, std::back_inserter(entry->second.all));
    }
    return entry->second;
  }

  std::span<const Instant> m_edges;
  const Snapshot::GroupChanges& m_changes;
  std::mutex m_mutex;
  std::map<std::vector<Instant>, model::GroupEdges> m_edges_by_changes;
  std::deque<model::GroupSeries> m_series;
};

model::GroupSeries*& series_of(duckdb_aggregate_state state) {
  return *reinterpret_cast<model::GroupSeries**>(state);
}

void add_job(const Measures& in, size_t row, bool counts_undated, model::GroupSeries& group) {
  const bool has_length = in.run_seconds.is_set(row);
  const auto is_unknown = [&](const ColumnData& count) { return int64_t{!has_length || !count.is_set(row)}; };
  const int64_t recovered = in.recovered.number(row).value_or(0);
  model::Usage rate{.seconds = 1,
                    .unknown_gpu_seconds_least = in.gpus_least.number(row).value_or(0),
                    .unknown_gpu_seconds_most = in.gpus_most.number(row).value_or(0)};
  model::JobCounts job{.all = 1,
                       .suspect = int64_t{model::concerns(in.suspect.text(row), model::SuspectPart::run_time)}};
  model::for_each_resource([&](const model::AllocatedResource& resource, size_t index) {
    rate.*resource.seconds = in.counts[index].number(row).value_or(0);
    job.*resource.unknown = is_unknown(in.counts[index]);
    if ((recovered & resource.recovered_flag) != 0) {
      rate.*resource.recovered_seconds = rate.*resource.seconds;
    }
  });
  job.gpu_unbounded = job.gpu_unknown & is_unknown(in.gpus_most);
  const Window run{in.run_start.number(row).value_or(0), in.run_end.number(row).value_or(0)};
  model::Series& series = group.series_for(run);
  if (in.run_start.is_set(row)) {
    series.add_run(run, rate, job);
  } else if (counts_undated) {
    series.add_undated(in.run_seconds.number(row).value_or(0), rate, job);
  }
  if (in.run_gaps.is_set(row)) {
    for (const Window& gap : model::parse_spans(*in.run_gaps.text(row))) {
      series.add_gap(gap, rate);
    }
  }
}

// The rows of a block whose counts are all recorded and believed, and whose run has no gaps.
uint64_t plain_rows(const Measures& in, size_t block) {
  uint64_t plain = ~(in.run_gaps.set_bits(block) | in.recovered.set_bits(block) | in.suspect.set_bits(block));
  plain &= in.run_start.set_bits(block) & in.run_seconds.set_bits(block);
  for (const ColumnData& count : in.counts) {
    plain &= count.set_bits(block);
  }
  return plain;
}

// The fast path for most jobs. Returns false, having changed nothing, for a job that needs add_job().
bool add_plain_job(const Measures& in, size_t row, const model::Series& series) {
  const Window run{in.run_start.numbers()[row], in.run_end.numbers()[row]};
  model::Series::Cell* cell = series.cell_holding(run);
  if (cell == nullptr) {
    return false;
  }
  bool overflowed = false;
  model::Usage& usage = cell->partial;
  std::array<int64_t, model::k_allocated_resources.size()> sums{};
  model::for_each_resource([&](const model::AllocatedResource& resource, size_t index) {
    int64_t sum = 0;
    overflowed |= __builtin_mul_overflow(in.counts[index].numbers()[row], run.to - run.from, &sum);
    overflowed |= __builtin_add_overflow(usage.*resource.seconds, sum, &sum);
    sums[index] = sum;
  });
  if (!overflowed) {
    usage.seconds += run.to - run.from;
    model::for_each_resource(
        [&](const model::AllocatedResource& resource, size_t index) { usage.*resource.seconds = sums[index]; });
    ++cell->arriving.all;
    ++cell->leaving.all;
  }
  return !overflowed;
}

// The sums of thousands of groups do not fit the processor's cache. A later row's series is fetched first, and then the
// cell that the row is likely to go to.
void prefetch_sums(duckdb_aggregate_state* states, idx_t row, idx_t rows, Instant moment) {
  constexpr idx_t k_rows_ahead = 8;
  constexpr size_t k_cache_line = 64;
  const auto prefetch = [](const auto* object) {
    for (size_t offset = 0; object != nullptr && offset < sizeof(*object); offset += k_cache_line) {
      __builtin_prefetch(reinterpret_cast<const char*>(object) + offset);
    }
  };
  if (row + 2 * k_rows_ahead < rows) {
    prefetch(series_of(states[row + 2 * k_rows_ahead]));
    if (model::GroupSeries* series = series_of(states[row + k_rows_ahead])) {
      prefetch(series->uncut().cell_holding({moment, moment}));
    }
  }
}

void update(duckdb_function_info info, duckdb_data_chunk input, duckdb_aggregate_state* states) try {
  const Measures measures(input);
  const idx_t rows = duckdb_data_chunk_get_size(input);
  auto* pool = rows == 0 ? nullptr : static_cast<SeriesPool*>(ObjectHandle::find(*measures.handle.number(0)));
  const bool counts_undated = pool != nullptr && pool->counts_undated();
  uint64_t plain = 0;
  for (idx_t row = 0; pool != nullptr && row < rows; ++row) {
    model::GroupSeries*& series = series_of(states[row]);
    series = series != nullptr ? series : pool->new_series(measures, row);
    plain = row % 64 == 0 ? plain_rows(measures, row / 64) : plain >> 1;
    if ((plain & 1) != 0) {
      prefetch_sums(states, row, rows, measures.run_start.numbers()[row]);
    }
    if ((plain & 1) == 0 || !add_plain_job(measures, row, series->uncut())) {
      add_job(measures, row, counts_undated, *series);
    }
  }
} catch (const std::exception& problem) {
  duckdb_aggregate_function_set_error(info, problem.what());
}

void combine(duckdb_function_info info, duckdb_aggregate_state* sources, duckdb_aggregate_state* targets,
             idx_t count) try {
  for (idx_t i = 0; i < count; ++i) {
    if (series_of(targets[i]) == nullptr) {
      series_of(targets[i]) = series_of(sources[i]);
    } else if (series_of(sources[i]) != nullptr) {
      series_of(targets[i])->absorb(*series_of(sources[i]));
    }
  }
} catch (const std::exception& problem) {
  duckdb_aggregate_function_set_error(info, problem.what());
}

void finalize(duckdb_function_info /*info*/, duckdb_aggregate_state* states, duckdb_vector result, idx_t count,
              idx_t offset) {
  for (idx_t i = 0; i < count; ++i) {
    static_cast<int64_t*>(duckdb_vector_get_data(result))[offset + i] = std::bit_cast<int64_t>(series_of(states[i]));
  }
}

// The arguments are the handle's number and the test's columns.
void run_job_test(duckdb_function_info /*info*/, duckdb_data_chunk input, duckdb_vector output) {
  const idx_t rows = duckdb_data_chunk_get_size(input);
  const std::span results(static_cast<int64_t*>(duckdb_vector_get_data(output)), rows);
  std::ranges::fill(results, 0);
  const Int handle = rows == 0 ? Int() : ColumnData(duckdb_data_chunk_get_vector(input, 0)).number(0);
  const auto* test = handle ? static_cast<const Snapshot::JobTest*>(ObjectHandle::find(*handle)) : nullptr;
  if (test == nullptr) {
    return;
  }
  model::Job job = blank_record(test->columns);
  std::vector<std::pair<Int*, ColumnData>> fields;
  for (const model::JobColumn column : test->columns) {
    fields.emplace_back(&(job.*column->number), duckdb_data_chunk_get_vector(input, fields.size() + 1));
  }
  for (idx_t row = 0; row < rows; ++row) {
    for (const auto& [field, values] : fields) {
      *field = values.number(row);
    }
    results[row] = test->passes(job) ? 1 : 0;
  }
}

void define_test_function(duckdb_connection connection) {
  const LogicalType number(DUCKDB_TYPE_BIGINT);
  duckdb_scalar_function function = duckdb_create_scalar_function();
  duckdb_scalar_function_set_name(function, "tresor_test");
  duckdb_scalar_function_add_parameter(function, number);
  duckdb_scalar_function_set_varargs(function, number);
  duckdb_scalar_function_set_return_type(function, number);
  duckdb_scalar_function_set_special_handling(function);
  duckdb_scalar_function_set_function(function, run_job_test);
  duckdb_register_scalar_function(connection, function);
  duckdb_destroy_scalar_function(&function);
}

void define_aggregate_function(duckdb_connection connection, const std::string& name,
                               const model::JobColumns& arguments) {
  const LogicalType number(DUCKDB_TYPE_BIGINT);
  const LogicalType text(DUCKDB_TYPE_VARCHAR);
  duckdb_aggregate_function function = duckdb_create_aggregate_function();
  duckdb_aggregate_function_set_name(function, name.c_str());
  duckdb_aggregate_function_add_parameter(function, number);
  for (const model::JobColumn column : arguments) {
    duckdb_aggregate_function_add_parameter(function, column->number ? number : text);
  }
  duckdb_aggregate_function_set_return_type(function, number);
  duckdb_aggregate_function_set_special_handling(function);
  duckdb_aggregate_function_set_functions(
      function, [](duckdb_function_info) -> idx_t { return sizeof(void*); },
      [](duckdb_function_info, duckdb_aggregate_state state) { series_of(state) = nullptr; }, update, combine,
      finalize);
  duckdb_register_aggregate_function(connection, function);
  duckdb_destroy_aggregate_function(&function);
}

// An aggregate cannot take varying arguments, so there is one for each list of types.
std::string aggregate_function_for(const model::JobColumns& arguments) {
  static std::mutex mutex;
  static std::set<std::string> defined;
  std::string name = "tresor_usage_";
  for (const model::JobColumn column : arguments) {
    name += column->number != nullptr ? 'n' : 't';
  }
  const std::scoped_lock lock(mutex);
  if (!defined.contains(name)) {
    with_connection([&](duckdb_connection connection) {
      if (defined.empty()) {
        define_test_function(connection);
      }
      define_aggregate_function(connection, name, arguments);
    });
    defined.insert(name);
  }
  return name;
}

struct Aggregation {
  int64_t cluster = 0;
  JobFilter filter;
  model::JobColumns by;
  Snapshot::JobTest test;
  Snapshot::GroupChanges changes;
  std::span<const Instant> edges;
};

using OnSeries = std::function<void(const model::Job& group, bool passes, const model::GroupSeries& series)>;

void run_aggregation(const Catalogue& catalogue, Aggregation asked, const OnSeries& on_series) {
  const std::span<const Instant> edges = asked.edges;
  if (edges.size() < 2) {
    return;
  }
  std::vector<Segment> segments = segments_for(catalogue, asked.cluster, asked.filter);
  std::erase_if(segments, [&](const Segment& segment) {
    return segment.undated_jobs == 0 && (segment.runs.from >= edges.back() || segment.runs.to < edges.front());
  });
  if (segments.empty()) {
    return;
  }
  model::JobColumns keys = asked.by;
  keys.append_range(asked.changes.columns);
  remove_duplicates(keys);
  model::JobColumns arguments = measure_columns();
  arguments.append_range(asked.changes.columns);
  model::JobColumns needed = arguments;
  needed.append_range(keys);
  needed.append_range(asked.test.columns);
  add_columns_of(asked.filter.condition, needed);
  SeriesPool pool(edges, asked.changes);
  const ObjectHandle handle(&pool);
  const ObjectHandle test_handle(&asked.test);
  const std::string test_key =
      asked.test.passes ? fmt::format(", tresor_test({}{})", test_handle.number(), column_list(asked.test.columns))
                        : "";
  Statement statement{fmt::format("SELECT {}({}{}){}{} FROM {} WHERE ", aggregate_function_for(arguments),
                                  handle.number(), column_list(arguments), column_list(keys), test_key,
                                  jobs_of(catalogue, segments, needed))};
  append_condition(statement, asked.filter.condition);
  statement.sql += " GROUP BY ALL";

  const AllCores all_cores;
  model::Job group = blank_record(keys);
  Arena arena;
  for (Query query(statement); query.next(); arena.clear()) {
    read_record(query, 1, keys, group, arena);
    if (const auto* series = std::bit_cast<const model::GroupSeries*>(*query.number(0))) {
      on_series(group, asked.test.passes && query.number(1 + keys.size()) == 1, *series);
    }
  }
}

} // namespace

static_assert(Snapshot::k_undated == model::Series::k_undated);

void Snapshot::aggregate(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by,
                         std::span<const Instant> edges, const OnTotals& on_totals) const {
  aggregate_split(cluster, filter, by, {}, edges,
                  [&](const model::Job& group, bool /*passes*/, size_t period, const model::UsageTotals& sums) {
                    on_totals(group, period, sums);
                  });
}

void Snapshot::aggregate_split(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by,
                               const JobTest& test, std::span<const Instant> edges,
                               const OnSplitTotals& on_totals) const {
  run_aggregation(
      *m_catalogue,
      {.cluster = cluster.id, .filter = restricted(cluster, filter), .by = by, .test = test, .edges = edges},
      [&](const model::Job& group, bool passes, const model::GroupSeries& series) {
        series.sweep([&](size_t period, std::optional<Instant> /*start*/, const model::UsageTotals& sums) {
          on_totals(group, passes, period, sums);
        });
      });
}

void Snapshot::aggregate_slices(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by,
                                const GroupChanges& changes, std::span<const Instant> edges,
                                const OnSlice& on_slice) const {
  run_aggregation(
      *m_catalogue,
      {.cluster = cluster.id, .filter = restricted(cluster, filter), .by = by, .changes = changes, .edges = edges},
      [&](const model::Job& group, bool /*passes*/, const model::GroupSeries& series) {
        series.sweep([&](size_t /*period*/, std::optional<Instant> start, const model::UsageTotals& sums) {
          on_slice(group, start, sums);
        });
      });
}

} // namespace tresor::store
