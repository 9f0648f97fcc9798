#pragma once

#include "compat/sacct/entry.hpp"

#include <memory>

namespace tresor::compat::sacct {

// Writes jobs to standard output in one layout.
class Printer {
public:
  virtual ~Printer() = default;

  // The columns that it needs. The filter is not used.
  virtual store::JobQuery query() const = 0;
  virtual void print(const Entry& entry) = 0;
  virtual void flush() = 0;

  // One that another thread can use to go on after a job, and that writes nothing before its flush().
  virtual std::unique_ptr<Printer> clone_for_worker(Session& own_session) = 0;
};

// Prints the selected jobs in sacct's order.
void print_jobs(Session& session, std::span<Source> sources, Printer& printer);

} // namespace tresor::compat::sacct
