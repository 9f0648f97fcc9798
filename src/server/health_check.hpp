#pragma once

#include "access/context.hpp"

#include <atomic>

namespace tresor::server {

// Tells whether reports could be answered now. It reads no jobs, so it is cheap enough to run every few seconds.
class HealthCheck {
public:
  explicit HealthCheck(access::StoreLocation store);

  // Nothing if all is well. A store that has never had data is well. May be called on any thread.
  std::optional<std::string> find_problem();

private:
  access::StoreLocation m_store;
  std::atomic<bool> m_has_had_data = false;
};

} // namespace tresor::server
