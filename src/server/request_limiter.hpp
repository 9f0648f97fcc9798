#pragma once

#include "server/http/http.hpp"
#include "server/settings.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace tresor::server {

// Limits how many requests run at once, how many wait, and how long each may take.
class RequestLimiter {
public:
  // Once `is_abandoned` is set nobody waits for the result, and the work should throw as soon as it can.
  using Work = std::function<Response(const std::atomic<bool>& is_abandoned)>;

  explicit RequestLimiter(const RequestLimits& limits) : m_limits(limits) {}
  RequestLimiter(const RequestLimiter&) = delete;
  RequestLimiter& operator=(const RequestLimiter&) = delete;

  // Waits for abandoned work.
  ~RequestLimiter();

  // Throws what the work throws, HttpError 429 if the server stays busy, and 422 if the time runs out. The work may
  // then outlive the call, so it must own what it uses. It counts as running until it ends.
  Response run(Work work);

private:
  void release_slot();

  RequestLimits m_limits;
  std::mutex m_mutex;
  std::condition_variable m_has_room;
  int64_t m_working = 0;
  int64_t m_waiting = 0;
};

} // namespace tresor::server
