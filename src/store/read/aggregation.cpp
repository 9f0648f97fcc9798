// Snapshot::aggregate. DuckDB scans and groups on all cores, and hands each group's jobs to a Series.

#include "model/resources.hpp"
#include "model/run.hpp"
#include "model/series.hpp"
#include "model/suspect.hpp"
#include "store/segments/segment_cursor.hpp"
#include "store/snapshot.hpp"

#include <bit>
#include <deque>
#include <mutex>

#include <fmt/format.h>

namespace tresor::store {
namespace {

// The aggregate's arguments after the handle's number.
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
  explicit SeriesPool(std::span<const Instant> edges) : m_edges(edges) {}

  model::Series* new_series() {
    const std::scoped_lock lock(m_mutex);
    return &m_series.emplace_back(m_edges);
  }

  bool counts_undated() const { return Window{m_edges.front(), m_edges.back()}.is_everything(); }

private:
  std::span<const Instant> m_edges;
  std::mutex m_mutex;
  std::deque<model::Series> m_series;
};

model::Series*& series_of(duckdb_aggregate_state state) {
  return *reinterpret_cast<model::Series**>(state);
}

void add_job(const Measures& in, size_t row, bool counts_undated, model::Series& series) {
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
  if (in.run_start.is_set(row)) {
    series.add_run({*in.run_start.number(row), *in.run_end.number(row)}, rate, job);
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

void update(duckdb_function_info info, duckdb_data_chunk input, duckdb_aggregate_state* states) try {
  const Measures measures(input);
  const idx_t rows = duckdb_data_chunk_get_size(input);
  auto* pool = rows == 0 ? nullptr : static_cast<SeriesPool*>(ObjectHandle::find(*measures.handle.number(0)));
  const bool counts_undated = pool != nullptr && pool->counts_undated();
  uint64_t plain = 0;
  for (idx_t row = 0; pool != nullptr && row < rows; ++row) {
    model::Series*& series = series_of(states[row]);
    series = series != nullptr ? series : pool->new_series();
    plain = row % 64 == 0 ? plain_rows(measures, row / 64) : plain >> 1;
    if ((plain & 1) == 0 || !add_plain_job(measures, row, *series)) {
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

void define_aggregate_function(duckdb_connection connection) {
  define_test_function(connection);
  const LogicalType number(DUCKDB_TYPE_BIGINT);
  const LogicalType text(DUCKDB_TYPE_VARCHAR);
  duckdb_aggregate_function function = duckdb_create_aggregate_function();
  duckdb_aggregate_function_set_name(function, "tresor_usage");
  duckdb_aggregate_function_add_parameter(function, number);
  for (const model::JobColumn column : measure_columns()) {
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
  if (edges.size() < 2) {
    return;
  }
  JobFilter wanted = restricted(cluster, filter);
  std::vector<Segment> segments = segments_for(*m_catalogue, cluster.id, wanted);
  std::erase_if(segments, [&](const Segment& segment) {
    return segment.undated_jobs == 0 && (segment.runs.from >= edges.back() || segment.runs.to < edges.front());
  });
  if (segments.empty()) {
    return;
  }
  static std::once_flag once;
  std::call_once(once, with_connection, define_aggregate_function);

  model::JobColumns keys = by;
  remove_duplicates(keys);
  model::JobColumns needed = measure_columns();
  needed.append_range(keys);
  needed.append_range(test.columns);
  add_columns_of(wanted.condition, needed);
  SeriesPool pool(edges);
  const ObjectHandle handle(&pool);
  JobTest shared_test = test;
  const ObjectHandle test_handle(&shared_test);
  const std::string test_key =
      test.passes ? fmt::format(", tresor_test({}{})", test_handle.number(), column_list(test.columns)) : "";
  Statement statement{fmt::format("SELECT tresor_usage({}{}){}{} FROM {} WHERE ", handle.number(),
                                  column_list(measure_columns()), column_list(keys), test_key,
                                  jobs_of(*m_catalogue, segments, needed))};
  append_condition(statement, wanted.condition);
  statement.sql += " GROUP BY ALL";

  const AllCores all_cores;
  model::Job group = blank_record(keys);
  Arena arena;
  for (Query query(statement); query.next(); arena.clear()) {
    read_record(query, 1, keys, group, arena);
    if (const auto* series = std::bit_cast<const model::Series*>(*query.number(0))) {
      const bool passes = test.passes && query.number(1 + keys.size()) == 1;
      series->sweep([&](size_t period, const model::UsageTotals& totals) { on_totals(group, passes, period, totals); });
    }
  }
}

} // namespace tresor::store
