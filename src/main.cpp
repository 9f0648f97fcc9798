#include "cli/run.hpp"
#include "compat/sacct/sacct.hpp"
#include "compat/sbank/sbank.hpp"
#include "compat/sreport/sreport.hpp"
#include "report/command.hpp"
#include "server/command.hpp"

#include <csignal>
#include <cstdlib>

int main(int argc, char** argv) {
  using namespace tresor;

  // A closed pipe and a file that may not grow are then errors of the write, which are handled.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  std::vector<Command> commands = all_commands();
  commands.push_back(report::report_command());
  commands.push_back(server::serve_command());
  const std::vector<DropIn> drop_ins{
      {.name = "sacct",
       .summary = "List jobs as Slurm's sacct does",
       .run =
           [](Context& context, std::span<const std::string> arguments) {
             return compat::run_sacct(arguments, [&] { return context.site(); });
           }},
      {.name = "sreport",
       .summary = "Report usage as Slurm's sreport does",
       .run =
           [](Context& context, std::span<const std::string> arguments) {
             return compat::run_sreport(arguments, [&] { return context.site(); });
           }},
      {.name = "sbank",
       .summary = "The commands of slurm-bank, with GPU hours",
       .run =
           [](Context& context, std::span<const std::string> arguments) {
             return compat::sbank::run(arguments, context.store_directory(), context.settings());
           }},
  };

  // All output is unbuffered, and taking the query engine down would only cost time.
  std::quick_exit(run_program({argv, argv + argc}, std::move(commands), drop_ins));
}
