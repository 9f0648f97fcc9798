#include "base/log.hpp"

#include "base/text.hpp"

#include <atomic>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace tresor {
namespace {

std::atomic<bool>& verbose_flag() {
  static std::atomic<bool> flag = false;
  return flag;
}

spdlog::logger make_logger() {
  spdlog::logger logger("tresor", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_pattern("%H:%M:%S.%e %v");
  return logger;
}

} // namespace

void enable_verbose_log() {
  verbose_flag() = true;
}

bool is_verbose() {
  return verbose_flag();
}

void write_log_line(std::string_view text) {
  static spdlog::logger logger = make_logger();
  logger.log(spdlog::level::info, printable(text));
}

} // namespace tresor
