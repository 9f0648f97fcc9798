#include "cli/run.hpp"
#include "output/console.hpp"
#include "report/command.hpp"
#include "server/command.hpp"
#include "store/catalogue/writer_lock.hpp"

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>
#include <unistd.h>

namespace {

// If the output is a file on a network file system, only close() may tell that it was cut.
int close_output(int exit_code) {
  if (::close(STDOUT_FILENO) == 0 || errno == EBADF) {
    return exit_code;
  }
  tresor::output::standard_console().message(fmt::format("tresor: cannot write the output: {}", std::strerror(errno)));
  // A script that saw a failure would repeat the change.
  return exit_code != 0 || tresor::store::WriterLock::has_committed() ? exit_code : 1;
}

} // namespace

int main(int argc, char** argv) {
  using namespace tresor;

  // A closed pipe and a file that may not grow are then errors of the write, which are handled.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  std::vector<commands::Command> commands = commands::all_commands();
  commands.push_back(report::report_command());
  commands.push_back(server::serve_command());

  // All output is unbuffered, and taking the query engine down would only cost time.
  std::quick_exit(close_output(cli::run_program({argv, argv + argc}, std::move(commands))));
}
