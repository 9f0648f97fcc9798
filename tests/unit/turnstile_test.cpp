#include "web/turnstile.hpp"

#include <latch>
#include <thread>

#include <gtest/gtest.h>

namespace tresor::web {
namespace {

int status_of(Turnstile& turnstile, Turnstile::Work work) {
  try {
    return turnstile.run(std::move(work)).status;
  } catch (const HttpError& error) {
    return error.status();
  }
}

Response at_once(const std::atomic<bool>& /*is_abandoned*/) {
  return {};
}

TEST(Turnstile, RefusesWhenNoneMayWait) {
  std::latch has_started(1);
  std::latch may_end(1);
  Turnstile turnstile({.at_once = 1, .waiting = 0});
  const std::jthread first([&] {
    turnstile.run([&](const std::atomic<bool>&) {
      has_started.count_down();
      may_end.wait();
      return Response();
    });
  });
  has_started.wait();
  EXPECT_EQ(status_of(turnstile, at_once), 429);
  may_end.count_down();
}

TEST(Turnstile, AbandonsWorkThatOutlastsItsTimeAndThenFreesItsTurn) {
  Turnstile turnstile({.seconds = 1, .at_once = 1});
  const auto endless = [](const std::atomic<bool>& is_abandoned) {
    while (!is_abandoned) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return Response();
  };
  EXPECT_EQ(status_of(turnstile, endless), 422);
  EXPECT_EQ(status_of(turnstile, at_once), 200);
}

} // namespace
} // namespace tresor::web
