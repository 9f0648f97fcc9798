#include "compat/sacct/sacct.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/sacct/fields.hpp"
#include "compat/sacct/json.hpp"
#include "compat/sacct/live_query.hpp"
#include "compat/sacct/selection.hpp"
#include "compat/sacct/table.hpp"

namespace tresor::compat {
namespace sacct {
namespace {

constexpr std::string_view k_help = R"(Usage: sacct [OPTION]...
List jobs and steps as Slurm's sacct does, from tresor's store.
On a synced cluster, a call that polls unfinished or new jobs goes to Slurm's own sacct.

Which jobs:
  -S, --starttime=TIME      default: midnight; with -s now; with -j the beginning
  -E, --endtime=TIME        default: now; with -s the start time
  -j, --jobs=LIST           JOB, JOB_TASK, JOB+COMPONENT or SLUID, each with an optional .STEP
      --whole-hetjob[=yes|no]
  -s, --state=LIST          in one of these states during the window
  -a, --allusers            everyone's jobs; the default for root, -j and -N
  -u, --user=LIST           -g, --group=LIST          -A, --accounts=LIST
  -r, --partition=LIST      -q, --qos=LIST            -W, --wckeys=LIST
  -x, --associations=LIST   -N, --nodelist=NODES          --name=LIST
  -C, --constraints=LIST    -F, --flags=LIST          -R, --reason=LIST
  -i, --nnodes=MIN[-MAX]    -I, --ncpus=MIN[-MAX]
  -k, --timelimit-min=TIME  -K, --timelimit-max=TIME
  -M, --clusters=LIST       -L, --allclusters
  -D, --duplicates          every attempt of a job, not only the last
  -X, --allocations         no steps

What to print:
  -o, --format=LIST         fields, each with an optional width: JobID%20,JobName%-30
  -b, --brief               -l, --long                -e, --helpformat
  -p, --parsable            -P, --parsable2               --delimiter=TEXT
  -n, --noheader                --units=K|M|G|T|P         --noconvert
  -T, --truncate            cut times to the window
      --array               a line for each waiting task
      --expand-patterns     fill in %j and the like in StdOut, StdErr and StdIn
      --use-local-uid       UID by the user's name
      --json[=VERSION]

Environment: SACCT_FORMAT, SLURM_TIME_FORMAT, SLURM_BITSTR_LEN, TZ, TRESOR_STORE, TRESOR_SERVER.
Not supported: --batch-script, --env-vars, --completion, --file, --federation, --yaml.

Examples:
  sacct -a -X -S 2025-03-01 -E 2025-04-01 -P -o JobID,User,Elapsed,AllocTRES
  sacct -j 1001 -o JobID,State,MaxRSS --units=G
)";

std::string in_columns(std::span<const std::string_view> names, size_t columns, size_t width) {
  std::string text;
  for (size_t place = 0; place < names.size(); ++place) {
    const bool ends_line = (place + 1) % columns == 0 || place + 1 == names.size();
    text += fmt::format("{:{}}{}", names[place], width - 1, ends_line ? '\n' : ' ');
  }
  return text;
}

std::string describe_release(Request::Task task, Release release) {
  using enum Request::Task;
  std::vector<std::string_view> names;
  if (task == help_format) {
    std::ranges::transform(fields_in(release), std::back_inserter(names), &SacctField::name);
    return in_columns(names, 4, 20);
  }
  if (task == help_state) {
    constexpr size_t k_states_but_flags = 12;
    std::ranges::transform(slurm::states().first(k_states_but_flags), std::back_inserter(names), &slurm::State::name);
    return in_columns(names, 4, 20);
  }
  if (task == help_reason) {
    return in_columns(reasons_in(release), 2, 40);
  }
  return fmt::format("slurm {}\n", release.text());
}

std::vector<Source> sources_of(const Request& request, const usage::Site& site, const Environment& environment) {
  std::vector<Source> sources;
  const auto add = [&](const store::Cluster& cluster) {
    if (std::ranges::none_of(sources, [&](const Source& source) { return &source.cluster == &cluster; })) {
      sources.push_back({cluster, Directory(site.snapshot.facts(cluster))});
    }
  };
  if (request.all_clusters) {
    std::ranges::for_each(site.snapshot.clusters(), add);
  } else {
    for (const std::string& name : request.clusters) {
      add(site.snapshot.cluster(name));
    }
  }
  if (sources.empty()) {
    const bool any_will_do = request.task != Request::Task::list && !site.snapshot.clusters().empty();
    add(any_will_do ? site.snapshot.clusters().front() : local_cluster(site, environment));
  }
  return sources;
}

void run(access::Context& context, std::span<const std::string> arguments) {
  Request request = parse_request(arguments, context.environment());
  if (request.task == Request::Task::help || request.task == Request::Task::usage) {
    context.console().write(request.task == Request::Task::help ? k_help
                                                                : "Usage: sacct [options]\n\tUse --help for help\n");
    return;
  }
  const usage::Site site = context.site();
  Session session{.context = context,
                  .snapshot = site.snapshot,
                  .settings = site.settings,
                  .request = std::move(request),
                  .present = now()};
  std::vector<Source> sources = sources_of(session.request, site, context.environment());
  for (const Source& source : sources) {
    session.release = std::max(session.release, release_of(site, source.cluster));
  }
  for (const auto& [name, since] : session.request.newer_options) {
    if (session.release < since) {
      throw CallError("Slurm {} has no option --{}; `release` under [compat] in the settings names another release",
                      session.release.text(), name);
    }
  }
  if (session.request.task != Request::Task::list) {
    context.console().write(describe_release(session.request.task, session.release));
    return;
  }
  settle_window(session);
  if (needs_live_answer(session, sources) && print_live_answer(session, sources, arguments)) {
    return;
  }
  if (session.request.json) {
    print_json(session, sources, arguments);
  } else {
    print_table(session, sources);
  }
  for (const std::string& note : session.notes) {
    context.console().message("sacct: note: " + note);
  }
}

} // namespace
} // namespace sacct

int run_sacct(access::Context& context, std::span<const std::string> arguments) try {
  sacct::run(context, arguments);
  return 0;
} catch (const Error& error) {
  context.console().message(fmt::format("sacct: error: {}", error.what()));
  return 1;
}

} // namespace tresor::compat
