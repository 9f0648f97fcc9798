#include "server/request_limiter.hpp"

#include <latch>
#include <thread>

#include <gtest/gtest.h>

namespace tresor::server {
namespace {

int status_of(RequestLimiter& limiter, RequestLimiter::Work work) {
  try {
    return limiter.run(std::move(work)).status;
  } catch (const HttpError& error) {
    return error.status();
  }
}

Response at_once(const std::atomic<bool>& /*is_abandoned*/) {
  return {};
}

TEST(RequestLimiter, RefusesWhenNoneMayWait) {
  std::latch has_started(1);
  std::latch may_end(1);
  RequestLimiter limiter({.at_once = 1, .waiting = 0});
  const std::jthread first([&] {
    limiter.run([&](const std::atomic<bool>&) {
      has_started.count_down();
      may_end.wait();
      return Response();
    });
  });
  has_started.wait();
  EXPECT_EQ(status_of(limiter, at_once), 429);
  may_end.count_down();
}

TEST(RequestLimiter, AbandonsWorkThatOutlastsItsTimeAndThenFreesItsTurn) {
  RequestLimiter limiter({.seconds = 1, .at_once = 1});
  const auto endless = [](const std::atomic<bool>& is_abandoned) {
    while (!is_abandoned) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return Response();
  };
  EXPECT_EQ(status_of(limiter, endless), 422);
  EXPECT_EQ(status_of(limiter, at_once), 200);
}

} // namespace
} // namespace tresor::server
