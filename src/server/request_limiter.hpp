#pragma once

#include "server/http/http.hpp"
#include "server/settings.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace tresor::server {

// Lets a few requests work at once, and none for too long.
class RequestLimiter {
public:
  // Once `is_abandoned` is set nobody waits for the result, and the work should throw as soon as it can.
  using Work = std::function<Response(const std::atomic<bool>& is_abandoned)>;

  explicit RequestLimiter(const RequestLimits& limits) : m_limits(limits) {}
  RequestLimiter(const RequestLimiter&) = delete;
  RequestLimiter& operator=(const RequestLimiter&) = delete;

  // Waits for abandoned work.
  ~RequestLimiter();

  // Throws what the work throws, HttpError 429 if no turn is to be had, and 422 if the time runs out. The work may
  // then outlive the call, so it must own what it uses; it keeps its turn until it ends.
  Response run(Work work);

private:
  void leave();

  RequestLimits m_limits;
  std::mutex m_mutex;
  std::condition_variable m_has_room;
  int64_t m_working = 0;
  int64_t m_waiting = 0;
};

} // namespace tresor::server
