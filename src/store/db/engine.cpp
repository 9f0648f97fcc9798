#include "store/db/engine.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "store/db/checked_reads.hpp"
#include "store/warm_up.hpp"

#include <cstdlib>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>

namespace tresor::store {

namespace {

// External threads are started by this program, and not by DuckDB.
duckdb_database open_engine(size_t external_threads) {
  const char* memory = std::getenv("TRESOR_MEMORY");
  const std::string threads = std::to_string(worker_threads());
  const std::string external = std::to_string(external_threads);
  duckdb_config config = nullptr;
  duckdb_create_config(&config);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {"threads", threads.c_str()},
           {"external_threads", external.c_str()},
           {"memory_limit", memory != nullptr ? memory : "768MiB"},
           {"temp_directory", ""},
           {"autoinstall_known_extensions", "false"},
           {"autoload_known_extensions", "false"},
           {"enable_external_file_cache", "false"},
       }) {
    if (duckdb_set_config(config, name, value) != DuckDBSuccess) {
      duckdb_destroy_config(&config);
      throw Error("{} is no valid {} for the query engine", in_quotes(value), name);
    }
  }
  duckdb_database database = nullptr;
  char* problem = nullptr;
  const duckdb_state state = duckdb_open_ext(nullptr, &database, config, &problem);
  duckdb_destroy_config(&config);
  if (state != DuckDBSuccess) {
    const std::unique_ptr<char, void (*)(void*)> owned(problem, duckdb_free);
    throw Error("cannot start the query engine: {}", problem);
  }
  return database;
}

duckdb_database own_database() {
  // Never closed: that would only delay the exit.
  static duckdb_database database = open_engine(worker_threads());
  return database;
}

duckdb_connection connect(duckdb_database database) {
  duckdb_connection connection = nullptr;
  if (duckdb_connect(database, &connection) != DuckDBSuccess) {
    throw Error("cannot connect to the query engine");
  }
  return connection;
}

std::atomic<bool> has_failed_to_make_spill_folder = false;

[[noreturn]] void fail(const char* problem) {
  const std::string_view message = problem != nullptr ? problem : "the query failed";
  CheckedFile::throw_if_damage_caused(message);
  const std::string_view cause = split_once(message, '\n').first;
  const std::string folder = temporary_directory();
  const bool lacks_memory = cause.starts_with("Out of Memory");
  if (cause.contains("duckdb_temp") || cause.contains("max_temp_directory_size") ||
      (lacks_memory && has_failed_to_make_spill_folder) || cause.contains("failed to offload")) {
    throw Error("cannot write a temporary file in {}; {} ({})", printable(folder), k_tmpdir_advice, cause);
  }
  throw Error("{}{}", cause, lacks_memory ? "; TRESOR_MEMORY=2GiB allows more" : "");
}

std::mutex handles_mutex;
std::map<int64_t, void*> objects_by_handle;
int64_t last_handle = 0;

// All statements share one set of threads, because the signal that ends a thread may wake any of them.
std::mutex workers_mutex;
size_t worker_users = 0;
duckdb_task_state worker_tasks = nullptr;
std::vector<std::jthread> workers;

} // namespace

duckdb_database open_database() {
  return open_engine(1);
}

void warm_up_engine() {
  // A failure is met again, and reported, by the first query.
  static const auto starting = std::async(std::launch::async | std::launch::deferred, own_database);
}

AllCores::AllCores() {
  const std::scoped_lock lock(workers_mutex);
  if (worker_users == 0) {
    worker_tasks = duckdb_create_task_state(own_database());
    try {
      while (workers.size() + 1 < worker_threads()) {
        workers.emplace_back([tasks = worker_tasks] { duckdb_execute_tasks_state(tasks); });
      }
    } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): fewer threads do the same work.
    }
  }
  ++worker_users;
}

AllCores::~AllCores() {
  const std::scoped_lock lock(workers_mutex);
  if (--worker_users == 0) {
    duckdb_finish_execution(worker_tasks);
    workers.clear();
    duckdb_destroy_task_state(worker_tasks);
  }
}

// A batch of rows from DuckDB. An empty chunk marks the end of the result.
struct Query::Chunk {
  struct Deleter {
    void operator()(duckdb_data_chunk unused) const { duckdb_destroy_data_chunk(&unused); }
  };

  Chunk() = default;
  explicit Chunk(duckdb_result& result) {
    do {
      handle.reset(duckdb_fetch_chunk(result));
      rows = handle ? duckdb_data_chunk_get_size(handle.get()) : 0;
    } while (handle && rows == 0);
    for (idx_t column = 0; handle && column < duckdb_data_chunk_get_column_count(handle.get()); ++column) {
      columns.emplace_back(duckdb_data_chunk_get_vector(handle.get(), column));
    }
  }

  std::unique_ptr<std::remove_pointer_t<duckdb_data_chunk>, Deleter> handle;
  size_t rows = 0;
  std::vector<ColumnData> columns;
};

struct Query::Handles {
  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    ahead = {}; // Waits for it.
    ready.clear();
    chunk = {};
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&prepared);
    duckdb_disconnect(&connection);
  }

  std::deque<Chunk> fetch() {
    constexpr size_t k_enough_rows = 16'000;
    constexpr size_t k_most_chunks = 32;
    std::deque<Chunk> chunks;
    size_t rows = 0;
    do {
      rows += chunks.emplace_back(result).rows;
    } while (chunks.back().rows > 0 && rows < k_enough_rows && chunks.size() < k_most_chunks);
    return chunks;
  }

  // If the result is long, another thread decodes its next chunks while the caller works through these.
  void advance() {
    if (ready.empty()) {
      ready = ahead.valid() ? ahead.get() : fetch();
      if (ready.back().rows > 0 && worker_threads() > 1) {
        // Deferred only where the limit on threads is reached.
        ahead = std::async(std::launch::async | std::launch::deferred, [this] { return fetch(); });
      }
    }
    chunk = std::move(ready.front());
    ready.pop_front();
  }

  duckdb_connection connection = nullptr;
  duckdb_prepared_statement prepared = nullptr;
  duckdb_result result{};
  Chunk chunk;
  std::deque<Chunk> ready;
  std::future<std::deque<Chunk>> ahead;
};

Query::Query(const Statement& statement, duckdb_database database) : m_handles(std::make_unique<Handles>()) {
  m_handles->connection = connect(database != nullptr ? database : own_database());
  if (duckdb_prepare(m_handles->connection, statement.sql.c_str(), &m_handles->prepared) != DuckDBSuccess) {
    fail(duckdb_prepare_error(m_handles->prepared));
  }
  idx_t place = 0;
  for (const std::string& text : statement.texts) {
    if (duckdb_bind_varchar_length(m_handles->prepared, ++place, text.data(), text.size()) != DuckDBSuccess) {
      fail(duckdb_prepare_error(m_handles->prepared));
    }
  }
  // DuckDB 1.4 marks both of its streaming calls as deprecated, and has no replacement yet. Its other calls hold the
  // whole result in memory.
  if (duckdb_execute_prepared_streaming(m_handles->prepared, &m_handles->result) != DuckDBSuccess) {
    fail(duckdb_result_error(&m_handles->result));
  }
  if (!CheckedFile::has_checked_a_read() && database == nullptr && statement.sql.contains(" read_parquet(")) {
    throw Error(
        "this build of DuckDB reads files in a way that tresor cannot check; use the one that tresor ships with");
  }
}

Query::~Query() = default;

bool Query::fetch() {
  m_handles->advance();
  m_columns = m_handles->chunk.columns;
  m_row = 0;
  m_row_count = m_handles->chunk.rows;
  // A failure half-way also gives an empty chunk, so only the error tells it from the end.
  if (const char* problem = m_row_count == 0 ? duckdb_result_error(&m_handles->result) : nullptr) {
    fail(problem);
  }
  return m_row_count > 0;
}

void execute(const Statement& statement, duckdb_database database) {
  for (Query query(statement, database); query.next();) {
  }
}

void allow_spilling() {
  static std::string folder;
  static std::once_flag once;
  std::call_once(once, [] {
    folder = temporary_directory() / "tresor-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) {
      has_failed_to_make_spill_folder = true;
      return; // What fits in memory still works.
    }
    const auto remove = [] {
      std::error_code unreported;
      std::filesystem::remove_all(folder, unreported);
    };
    std::atexit(remove);
    std::at_quick_exit(remove);
    execute({"SET temp_directory = " + sql_literal(folder)});
  });
}

void with_connection(const std::function<void(duckdb_connection)>& action) {
  duckdb_connection connection = connect(own_database());
  const std::unique_ptr<duckdb_connection, void (*)(duckdb_connection*)> owned(&connection, duckdb_disconnect);
  action(connection);
}

std::string sql_literal(std::string_view text) {
  std::string literal = "'";
  for (const char letter : text) {
    literal.append(letter == '\'' ? 2 : 1, letter);
  }
  return literal + "'";
}

std::string sql_file_pattern(const Path& file) {
  std::string pattern;
  for (const char letter : file.native()) {
    if (letter == '*' || letter == '?' || letter == '[') {
      pattern += {'[', letter, ']'};
    } else {
      pattern += letter;
    }
  }
  return sql_literal(pattern);
}

ObjectHandle::ObjectHandle(void* object) {
  const std::scoped_lock lock(handles_mutex);
  m_number = ++last_handle;
  objects_by_handle[m_number] = object;
}

ObjectHandle::~ObjectHandle() {
  const std::scoped_lock lock(handles_mutex);
  objects_by_handle.erase(m_number);
}

void* ObjectHandle::find(int64_t number) {
  const std::scoped_lock lock(handles_mutex);
  const auto found = objects_by_handle.find(number);
  return found == objects_by_handle.end() ? nullptr : found->second;
}

} // namespace tresor::store
