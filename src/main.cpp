// The program tresor-engine, which has every command. launcher.cpp starts it.
#include "cli/run.hpp"
#include "output/standard_output.hpp"
#include "report/command.hpp"
#include "report/invoice_files.hpp"
#include "server/command.hpp"
#include "store/catalogue/writer_lock.hpp"

#include <cstdlib>

#include <malloc.h>

int main(int argc, char** argv) {
  using namespace tresor;

  // By default each buffer of a batch goes back to the kernel when it is freed, and is cleared again for the next.
  constexpr int k_largest_reused_block = 4 << 20;
  constexpr int k_most_idle_bytes = 64 << 20;
  ::mallopt(M_MMAP_THRESHOLD, k_largest_reused_block);
  ::mallopt(M_TRIM_THRESHOLD, k_most_idle_bytes);

  output::ignore_write_signals();
  std::vector<commands::Command> commands = commands::all_commands();
  report::add_invoice_output(commands);
  commands.push_back(report::report_command());
  commands.push_back(server::serve_command(cli::run_for_client));
  const int exit_code = cli::run_program({argv, argv + argc}, std::move(commands));

  // After a change, a script that saw a failure would repeat it.
  const bool keeps_code = output::close_standard_output() || exit_code != 0 || store::WriterLock::has_committed();

  // All output is unbuffered, and taking the query engine down would only cost time.
  std::quick_exit(keeps_code ? exit_code : 1);
}
