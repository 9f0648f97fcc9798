#include "store/parallel_scan.hpp"

#include "store/segment_cursor.hpp"

#include <list>
#include <mutex>

#include <fmt/format.h>

namespace tresor {
namespace {

// DuckDB's threads call this with each chunk that they have read.
class Crew {
public:
  Crew(JobColumns columns, const std::function<ScanWorker()>& new_worker)
      : m_columns(std::move(columns)), m_new_worker(new_worker) {}

  // The chunk's first column is the loan's number.
  void visit(duckdb_data_chunk chunk) {
    std::list<ScanWorker> taken = take_worker();
    Job job;
    std::vector<std::pair<ColumnData, Int*>> numbers;
    std::vector<std::pair<ColumnData, Text*>> texts;
    for (size_t i = 0; i < m_columns.size(); ++i) {
      const ColumnData data(duckdb_data_chunk_get_vector(chunk, i + 1));
      if (m_columns[i]->number) {
        numbers.emplace_back(data, &(job.*m_columns[i]->number));
      } else {
        texts.emplace_back(data, &(job.*m_columns[i]->text));
      }
    }
    Arena arena;
    for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; ++row) {
      for (const auto& [data, number] : numbers) {
        *number = data.number(row);
      }
      for (const auto& [data, text] : texts) {
        *text = data.text(row);
        if (*text && may_hold_escapes(**text)) {
          *text = arena.keep(unescape_stray_bytes(**text));
        }
      }
      taken.front()(job);
    }
    const std::scoped_lock lock(m_mutex);
    m_idle.splice(m_idle.begin(), taken);
  }

private:
  std::list<ScanWorker> take_worker() {
    const std::scoped_lock lock(m_mutex);
    if (m_idle.empty()) {
      return {m_new_worker()};
    }
    std::list<ScanWorker> taken;
    taken.splice(taken.begin(), m_idle, m_idle.begin());
    return taken;
  }

  JobColumns m_columns;
  const std::function<ScanWorker()>& m_new_worker;
  std::mutex m_mutex;
  std::list<ScanWorker> m_idle;
};

void visit_chunk(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) try {
  const idx_t rows = duckdb_data_chunk_get_size(input);
  std::fill_n(static_cast<bool*>(duckdb_vector_get_data(output)), rows, true);
  const Int loan = rows == 0 ? Int() : ColumnData(duckdb_data_chunk_get_vector(input, 0)).number(0);
  if (auto* crew = static_cast<Crew*>(Loan::find(loan.value_or(-1)))) {
    crew->visit(input);
  }
} catch (const std::exception& problem) {
  duckdb_scalar_function_set_error(info, problem.what());
}

void define_visit_function(duckdb_connection connection) {
  duckdb_scalar_function function = duckdb_create_scalar_function();
  duckdb_scalar_function_set_name(function, "tresor_visit");
  duckdb_scalar_function_add_parameter(function, LogicalType(DUCKDB_TYPE_BIGINT));
  duckdb_scalar_function_set_varargs(function, LogicalType(DUCKDB_TYPE_ANY));
  duckdb_scalar_function_set_return_type(function, LogicalType(DUCKDB_TYPE_BOOLEAN));
  duckdb_scalar_function_set_special_handling(function);
  duckdb_scalar_function_set_volatile(function);
  duckdb_scalar_function_set_function(function, visit_chunk);
  duckdb_register_scalar_function(connection, function);
  duckdb_destroy_scalar_function(&function);
}

} // namespace

void scan_in_parallel(const Snapshot& snapshot, const Cluster& cluster, Window alive, JobColumns columns,
                      const std::function<ScanWorker()>& new_worker) {
  const std::vector<Segment> segments = segments_for(snapshot.catalogue(), cluster.id, {.alive = alive});
  if (segments.empty()) {
    return;
  }
  static std::once_flag once;
  std::call_once(once, with_connection, define_visit_function);

  remove_repeats(columns);
  Crew crew(columns, new_worker);
  const Loan loan(&crew);
  execute({fmt::format("SELECT bool_and(tresor_visit({}{})) FROM {}", loan.number(), column_list(columns),
                       jobs_of(snapshot.catalogue(), segments, columns))});
}

} // namespace tresor
