#include "store/export/parquet_copy.hpp"

#include "base/error.hpp"

#include <array>
#include <cstring>
#include <future>

#include <fcntl.h>
#include <unistd.h>

namespace tresor::store {
namespace {

// DuckDB ignores what close() reports, and a checksum must be of the bytes that were meant. So DuckDB writes into a
// pipe, and a thread of ours writes the file.
class PipeToFile {
public:
  explicit PipeToFile(DataFileWriter& file) {
    if (::pipe2(m_ends.data(), O_CLOEXEC) != 0) {
      throw Error("cannot make a pipe: {}", std::strerror(errno));
    }
    ::fcntl(m_ends[1], F_SETPIPE_SZ, k_buffer_size);
    m_copying = std::async(std::launch::async, copy, m_ends[0], std::ref(file));
  }
  PipeToFile(const PipeToFile&) = delete;
  PipeToFile& operator=(const PipeToFile&) = delete;
  ~PipeToFile() {
    if (m_copying.valid()) {
      ::close(m_ends[1]);
      m_copying.wait();
    }
    ::close(m_ends[0]);
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", m_ends[1]); }

  // Throws the Error of a write that failed.
  void finish() {
    ::close(m_ends[1]);
    m_copying.get();
  }

private:
  static constexpr int k_buffer_size = 256 << 10;

  // Reads on after a failure, or DuckDB would wait for ever.
  static void copy(int source, DataFileWriter& file) {
    std::string buffer(k_buffer_size, '\0');
    std::exception_ptr failure;
    for (ssize_t count = 0; (count = ::read(source, buffer.data(), buffer.size())) != 0;) {
      if (count < 0 || failure) {
        continue; // Only a signal makes the read of a pipe fail.
      }
      try {
        file.write({buffer.data(), static_cast<size_t>(count)});
      } catch (...) {
        failure = std::current_exception();
      }
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  std::array<int, 2> m_ends{};
  std::future<void> m_copying;
};

} // namespace

int64_t copy_to_parquet(Statement select, std::string_view options, DataFileWriter& file) {
  PipeToFile pipe(file);
  select.sql =
      fmt::format("COPY ({}) TO '{}' (FORMAT parquet, USE_TMP_FILE false, {})", select.sql, pipe.path(), options);
  int64_t rows = 0;
  for (Query query(select); query.next();) {
    rows = query.number(0).value();
  }
  pipe.finish();
  return rows;
}

} // namespace tresor::store
