#pragma once

#include "base/threads.hpp"
#include "store/catalogue/catalogue.hpp"

#include <deque>
#include <future>

namespace tresor::store {

// Writes data files on all cores, and adds them to the catalogue on the caller's thread.
class ParallelWrites {
public:
  explicit ParallelWrites(Catalogue& catalogue) : m_catalogue(catalogue) {}

  // `write` returns the FileRecord. This waits while all cores are busy.
  template <typename Write>
  void start(Write write) {
    wait_until_left(worker_threads() - 1);
    // With both flags, a task is deferred only if no thread can be started.
    m_writes.push_back(std::async(std::launch::async | std::launch::deferred, std::move(write)));
  }

  void finish() { wait_until_left(0); }

private:
  void wait_until_left(size_t most) {
    for (; m_writes.size() > most; m_writes.pop_front()) {
      m_catalogue.add_file(m_writes.front().get());
    }
  }

  Catalogue& m_catalogue;
  std::deque<std::future<FileRecord>> m_writes;
};

} // namespace tresor::store
