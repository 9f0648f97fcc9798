// Values of a job that scontrol and the completion plugins spell alike. Each function throws an Error that names the
// key if its value is malformed, and leaves a value that is absent or out of range unknown.
#pragma once

#include "base/arena.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "slurm/out_of_range.hpp"
#include "sources/controller/pairs.hpp"

namespace tresor::sources {

template <typename Parse>
auto parsed(std::string_view key, const Text& text, const Parse& parse) -> decltype(parse(*text)) {
  if (!text) {
    return std::nullopt;
  }
  auto value = parse(*text);
  if (!value && *text != "INVALID" && !slurm::is_out_of_range(*text)) {
    throw Error("{} is {}, which cannot be read", key, in_quotes(*text));
  }
  return value;
}

// Unknown, None and the like are 0.
std::optional<Zone::Readings> read_time(std::string_view key, const Text& text, const Zone& zone);

// From SubmitTime, EligibleTime, StartTime and EndTime. In an hour that a clock change repeats, the readings are those
// that keep the times in order and leave room for job.elapsed.
void set_times(model::Job& job, const Pairs& pairs, const Zone& zone);

// From JobId, the keys of arrays and heterogeneous jobs, UserId=name(uid) and GroupId=name(gid).
void set_identity(model::Job& job, const Pairs& pairs);

// From ExitCode and DerivedExitCode.
void set_exit_codes(model::Job& job, const Pairs& pairs);

Text read_tres(std::string_view key, const Text& text, Arena& arena);

// The state that accounting stores for a run that has ended: one that waits again was requeued. Nothing where a flag
// such as COMPLETING hides it.
Text final_state(std::string_view name);

// Gives a job that got no nodes the form that it has in accounting.
void mark_never_started(model::Job& job);

} // namespace tresor::sources
