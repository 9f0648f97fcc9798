#pragma once

#include "base/time.hpp"
#include "model/fields.hpp"

#include <functional>
#include <string>

namespace tresor::model {

// Reduces the jobs of one of the store's files to a text that answers some question without them.
class Summariser {
public:
  using OnJob = std::function<void(const Job& job)>;

  virtual ~Summariser() = default;

  // What summarise() reads.
  virtual JobColumns columns() const = 0;

  // Changes whenever the summary of jobs that lived within the window could change.
  virtual uint64_t fingerprint(Window window) const = 0;

  // The same jobs always give the same text.
  virtual std::string summarise(const std::function<void(const OnJob& on_job)>& for_each_job) const = 0;
};

} // namespace tresor::model
