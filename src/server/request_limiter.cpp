#include "server/request_limiter.hpp"

#include "base/text.hpp"

#include <future>
#include <thread>

namespace tresor::server {

RequestLimiter::~RequestLimiter() {
  std::unique_lock lock(m_mutex);
  m_has_room.wait(lock, [this] { return m_working == 0; });
}

void RequestLimiter::release_slot() {
  const std::scoped_lock lock(m_mutex);
  --m_working;
  m_has_room.notify_one();
}

Response RequestLimiter::run(Work work) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(m_limits.seconds);
  const auto has_room = [this] { return m_working < m_limits.at_once; };

  std::unique_lock lock(m_mutex);
  if (!has_room() && m_waiting < m_limits.waiting) {
    ++m_waiting;
    m_has_room.wait_until(lock, deadline, has_room);
    --m_waiting;
  }
  if (!has_room()) {
    throw HttpError(429, "the server is busy with {}; try again shortly", counted(m_working, "request"));
  }

  // A query inside the engine cannot be told to stop, so it runs on a thread that can be left behind.
  const auto is_abandoned = std::make_shared<std::atomic<bool>>(false);
  std::packaged_task<Response()> task([work = std::move(work), is_abandoned] { return work(*is_abandoned); });
  std::future<Response> result = task.get_future();
  std::thread([this, task = std::move(task)]() mutable {
    task();
    release_slot();
  }).detach();
  ++m_working;
  lock.unlock();

  if (result.wait_until(deadline) == std::future_status::timeout) {
    *is_abandoned = true;
    throw HttpError(422, "the answer takes more than {}; ask for a shorter period or fewer rows",
                    counted(m_limits.seconds, "second"));
  }
  return result.get();
}

} // namespace tresor::server
