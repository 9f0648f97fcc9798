#include "store/engine.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"

#include <cstdlib>
#include <deque>
#include <future>
#include <map>
#include <mutex>

namespace tresor {

duckdb_database open_database() {
  const char* memory = std::getenv("TRESOR_MEMORY");
  const std::string threads = std::to_string(worker_threads());
  duckdb_config config = nullptr;
  duckdb_create_config(&config);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {"threads", threads.c_str()},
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

namespace {

duckdb_database own_database() {
  // Never closed: that would only delay the exit.
  static duckdb_database database = open_database();
  return database;
}

duckdb_connection connect(duckdb_database database) {
  duckdb_connection connection = nullptr;
  if (duckdb_connect(database, &connection) != DuckDBSuccess) {
    throw Error("cannot connect to the query engine");
  }
  return connection;
}

[[noreturn]] void fail(const char* problem) {
  const std::string_view cause = split_once(problem != nullptr ? problem : "the query failed", '\n').first;
  throw Error("{}{}", cause, cause.starts_with("Out of Memory") ? "; TRESOR_MEMORY=2GiB allows more" : "");
}

std::mutex loans_mutex;
std::map<int64_t, void*> loans;
int64_t last_loan = 0;

} // namespace

struct Query::Handles {
  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    ahead = {}; // Waits for it.
    ready.clear();
    chunk.reset();
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&prepared);
    duckdb_disconnect(&connection);
  }

  struct ChunkDeleter {
    void operator()(duckdb_data_chunk unused) const { duckdb_destroy_data_chunk(&unused); }
  };
  using Chunk = std::unique_ptr<std::remove_pointer_t<duckdb_data_chunk>, ChunkDeleter>;

  // A null chunk is the end.
  std::deque<Chunk> fetch(size_t most) {
    std::deque<Chunk> chunks;
    while (chunks.size() < most && (chunks.empty() || chunks.back())) {
      chunks.emplace_back(duckdb_fetch_chunk(result));
    }
    return chunks;
  }

  // Once a result proves long, another thread decodes its next chunks while the caller works through these.
  void advance() {
    constexpr size_t k_chunks_ahead = 12;
    if (ready.empty()) {
      ready = ahead.valid() ? ahead.get() : fetch(1);
      if (ready.back() && ++fetches > 2 && worker_threads() > 1) {
        ahead = std::async(std::launch::async, [this] { return fetch(k_chunks_ahead); });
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
  size_t fetches = 0;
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
  if (duckdb_execute_prepared_streaming(m_handles->prepared, &m_handles->result) != DuckDBSuccess) {
    fail(duckdb_result_error(&m_handles->result));
  }
}

Query::~Query() = default;

bool Query::fetch() {
  m_handles->advance();
  m_columns.clear();
  m_row = 0;
  m_row_count = 0;
  if (m_handles->chunk == nullptr) {
    // The end of the rows and a failure half-way look alike, but for this.
    if (const char* problem = duckdb_result_error(&m_handles->result)) {
      fail(problem);
    }
    return false;
  }
  m_row_count = duckdb_data_chunk_get_size(m_handles->chunk.get());
  for (idx_t column = 0; column < duckdb_data_chunk_get_column_count(m_handles->chunk.get()); ++column) {
    m_columns.emplace_back(duckdb_data_chunk_get_vector(m_handles->chunk.get(), column));
  }
  return m_row_count > 0 || fetch();
}

void execute(const Statement& statement, duckdb_database database) {
  for (Query query(statement, database); query.next();) {
  }
}

void allow_spilling() {
  static std::string folder;
  static std::once_flag once;
  std::call_once(once, [] {
    std::error_code ignored;
    folder = std::filesystem::temp_directory_path(ignored) / "tresor-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) {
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

Loan::Loan(void* object) {
  const std::scoped_lock lock(loans_mutex);
  m_number = ++last_loan;
  loans[m_number] = object;
}

Loan::~Loan() {
  const std::scoped_lock lock(loans_mutex);
  loans.erase(m_number);
}

void* Loan::find(int64_t number) {
  const std::scoped_lock lock(loans_mutex);
  const auto found = loans.find(number);
  return found == loans.end() ? nullptr : found->second;
}

} // namespace tresor
