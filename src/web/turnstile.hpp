#pragma once

#include "web/http.hpp"
#include "web/serve_settings.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace tresor::web {

// Lets a few requests work at once, and none for too long.
class Turnstile {
public:
  // Once `is_abandoned` is set nobody waits for the result, and the work should throw as soon as it can.
  using Work = std::function<Response(const std::atomic<bool>& is_abandoned)>;

  explicit Turnstile(const Limits& limits) : m_limits(limits) {}
  Turnstile(const Turnstile&) = delete;
  Turnstile& operator=(const Turnstile&) = delete;

  // Waits for abandoned work.
  ~Turnstile();

  // Throws what the work throws, HttpError 429 if no turn is to be had, and 422 if the time runs out. The work may
  // then outlive the call, so it must own what it uses; it keeps its turn until it ends.
  Response run(Work work);

private:
  void leave();

  Limits m_limits;
  std::mutex m_mutex;
  std::condition_variable m_has_room;
  int64_t m_working = 0;
  int64_t m_waiting = 0;
};

} // namespace tresor::web
