#include "compat/drop_ins.hpp"

#include "compat/sacct/sacct.hpp"
#include "compat/sbank/sbank.hpp"
#include "compat/sreport/sreport.hpp"

#include <array>

namespace tresor::compat {

std::span<const DropIn> all_drop_ins() {
  static constexpr auto k_drop_ins = std::to_array<DropIn>({
      {.name = "sacct",
       .summary = "List jobs as Slurm's sacct does",
       .run = run_sacct,
       .audience = access::Audience::job_owners},
      {.name = "sreport", .summary = "Report usage as Slurm's sreport does", .run = run_sreport},
      {.name = "sbank", .summary = "The commands of slurm-bank, with GPU hours", .run = sbank::run},
  });
  return k_drop_ins;
}

int run_drop_in(access::Context& context, const DropIn& drop_in, std::span<const std::string> arguments) try {
  // Only Audience::job_owners is enforced by the context's view of the store.
  if (drop_in.audience != access::Audience::job_owners) {
    context.require_admin(drop_in.name);
  }
  return drop_in.run(context, arguments);
} catch (const output::OutputClosed&) {
  return 0;
}

} // namespace tresor::compat
