// Why a job waits: Slurm's reason, and then the figures for its cause.
#include "explain/explanation.hpp"
#include "explain/job_lookup.hpp"
#include "explain/reasons.hpp"
#include "explain/wording.hpp"
#include "slurm/dependency.hpp"
#include "slurm/job_id.hpp"
#include "slurm/values.hpp"

namespace tresor::explain {
namespace {

constexpr size_t k_most_dependencies = 10;

constexpr auto k_dependency_kinds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"after", "start"},
    {"afterany", "end"},
    {"afterok", "succeed"},
    {"afternotok", "fail"},
    {"aftercorr", "succeed, task by task"},
    {"afterburstbuffer", "end and write out its burst buffer"},
});

// Such as "is RUNNING"; "" for a job that the caller may not see.
std::string state_of_dependency(const Subject& subject, const std::string& id) {
  std::map<std::string, int64_t> tasks;
  for (const LatestRecord& record : find_latest_records(subject.site, id, {subject.cluster.name})) {
    tasks[record.state.empty() ? "unknown" : record.state] += record.tasks;
  }
  if (tasks.size() <= 1) {
    return tasks.empty() ? "" : fmt::format("; that job is {}", tasks.begin()->first);
  }
  std::vector<std::string> parts;
  parts.reserve(tasks.size());
  for (const auto& [state, count] : tasks) {
    parts.push_back(fmt::format("{} {}", with_commas(count), state));
  }
  return fmt::format("; its tasks are {}", fmt::join(parts, ", "));
}

// `entry` is such as afterok:6:7+10, afterany:8_*(unfulfilled) or singleton.
void explain_dependency(const Subject& subject, std::string_view entry, size_t& count, Explanation& explanation) {
  const auto [kind, ids] = split_once(split_once(entry, '(').first, ':');
  if (kind == "singleton") {
    explanation.say("It waits until its owner's earlier jobs of the same name have ended (singleton).");
  }
  const auto* meaning = std::ranges::find(k_dependency_kinds, kind, [](const auto& known) { return known.first; });
  for (const std::string_view written : split(meaning != k_dependency_kinds.end() ? ids : "", ':')) {
    const std::string_view without_delay = split_once(written, '+').first;
    const std::string id(without_delay.ends_with("_*") ? split_once(without_delay, '_').first : without_delay);
    const std::optional<slurm::JobId> parsed = slurm::parse_job_id(id);
    if (parsed && !parsed->step && ++count <= k_most_dependencies) {
      explanation.say("It needs job {} to {} ({}){}.", id, meaning->second, kind, state_of_dependency(subject, id));
    }
  }
}

void explain_dependencies(const Subject& subject, Explanation& explanation) {
  const std::string_view shown = subject.job.dependency.value_or("");
  // Accounting keeps no dependency, but its submit line may have the option.
  const std::string_view list =
      shown.empty() ? slurm::dependency_option(subject.job.submit_line.value_or(""), subject.job.name.value_or(""))
                    : shown;
  const bool needs_only_one = list.contains('?');
  size_t count = 0;
  for (const std::string_view entry : split(list, needs_only_one ? '?' : ',')) {
    explain_dependency(subject, entry, count, explanation);
  }
  if (count > k_most_dependencies) {
    explanation.say("It depends on {} in all.", counted(static_cast<int64_t>(count), "job"));
  }
  if (needs_only_one) {
    explanation.say("One of these is enough.");
  }
  if (list.empty()) {
    explanation.say("The store does not know which; 'scontrol show job {}' shows them.", subject.scontrol_id());
  } else if (explanation.reason == "Dependency") {
    explanation.say("It joins the queue by itself once that has happened.");
  }
}

void explain_partition_time_limit(const Subject& subject, Explanation& explanation) {
  const auto most_minutes = [&](std::string_view candidate) {
    const derive::Configuration* partition = subject.inventory.partition(candidate, now());
    return partition != nullptr ? slurm::parse_time_limit(partition->keys.get("MaxTime").value_or("")) : Int();
  };
  // One of its partitions is enough, so the most generous counts.
  const std::vector<std::string_view> names = split(subject.job.partition.value_or(""), ',');
  const std::string_view name = names.empty() ? std::string_view() : std::ranges::max(names, {}, most_minutes);
  const Int minutes = most_minutes(name);
  if (minutes > 0 && subject.time_limit_seconds() > *minutes * k_minute) {
    explanation.fitting_time_limit_seconds = *minutes * k_minute;
    explanation.say("It asks for {}, and the partition {} allows {}.", format_duration(*subject.time_limit_seconds()),
                    name, format_duration(*minutes * k_minute));
    explanation.say("If that is enough, run {}.", subject.time_limit_command(*minutes * k_minute));
  } else {
    explanation.say("Shorten it to what 'sinfo -p {}' shows, or choose another partition.", name);
  }
}

void explain_cause(const Subject& subject, Cause cause, Explanation& explanation) {
  switch (cause) {
  case Cause::resources:
    explain_fit_on_nodes(subject, explanation);
    if (explanation.can_ever_start != false) {
      explain_similar_waits(subject, explanation);
    }
    break;
  case Cause::dependency:
    explain_dependencies(subject, explanation);
    break;
  case Cause::budget:
    explain_budget(subject, parse_limit_reason(explanation.reason).value(), explanation);
    break;
  case Cause::limit:
    explain_limit(subject, parse_limit_reason(explanation.reason).value(), explanation);
    break;
  case Cause::time_limit:
    explain_partition_time_limit(subject, explanation);
    break;
  case Cause::begin_time:
    if (subject.job.eligible > 0) {
      explanation.say("It may start from {}.", minute_text(subject.cluster, *subject.job.eligible));
    }
    explanation.say("To start it sooner, run 'scontrol update JobId={} StartTime=now'.", subject.scontrol_id());
    break;
  case Cause::other:
    break;
  }
}

} // namespace

void explain_waiting(const Subject& subject, Explanation& explanation) {
  const SeenReason reason = current_reason(subject.job);
  PlainReason plain = plain_reason(reason.name);
  explanation.reason = reason.name;
  explanation.as_of = reason.seen_at;
  explanation.say("{}", plain.meaning);
  if (subject.job.submit > 0 && reason.seen_at >= subject.job.submit) {
    explanation.say("It was submitted at {}, and has waited for {}.", minute_text(subject.cluster, *subject.job.submit),
                    rough_duration(*reason.seen_at - *subject.job.submit));
  }
  explain_cause(subject, plain.cause, explanation);
  constexpr std::string_view k_id_placeholder = "JOB";
  if (const size_t place = plain.advice.find(k_id_placeholder); place != std::string::npos) {
    plain.advice.replace(place, k_id_placeholder.size(), subject.scontrol_id());
  }
  if (!plain.advice.empty()) {
    explanation.say("{}", plain.advice);
  }
}

} // namespace tresor::explain
