#include "compat/sacct/selection.hpp"

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "model/run.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/reason.hpp"
#include "slurm/tres.hpp"

namespace tresor::compat::sacct {
namespace {

constexpr size_t k_most_known_node_lists = 100'000;

Instant time_argument(const Session& session, const std::string& text, Instant previous) {
  const auto moment = parse_slurm_time(text, session.context.local_zone(), session.present, previous);
  if (!moment) {
    throw CallError("Invalid time specification: {}", printable(text));
  }
  return *moment;
}

Condition has_time(JobColumn column) {
  return at_least(column, 1);
}

Condition lacks(JobColumn column) {
  return negated(is_set(column));
}

Condition between(JobColumn column, Range range) {
  return all_of({at_least(column, range.least), less_than(column, range.most + 1)});
}

// The test on a field, or on its stand-in for a record whose source lacks the field.
Condition else_on(JobColumn column, Condition test, Condition stand_in) {
  return any_of({std::move(test), all_of({lacks(column), std::move(stand_in)})});
}

Condition eligible_before(Instant moment) {
  const auto before = [&](JobColumn column) { return between(column, {1, moment - 1}); };
  return else_on(&Job::eligible, before(&Job::eligible),
                 else_on(&Job::submit, before(&Job::submit), before(&Job::run_start)));
}

Condition not_ended_before(Instant moment) {
  return else_on(&Job::end, any_of({at_least(&Job::end, moment), equals(&Job::end, 0)}),
                 negated(less_than(&Job::run_end, moment)));
}

Condition in_state(const slurm::State& state, Instant from, Instant to) {
  const Condition is_stored = equals(&Job::state, std::string(state.name));
  const Condition ends_later =
      any_of({at_least(&Job::end, from + 1), all_of({negated(has_time(&Job::end)), is_stored})});
  if (state.name == "PENDING") {
    const Condition never_started = negated(has_time(&Job::start));
    return all_of(
        {eligible_before(to), any_of({at_least(&Job::start, from + 1), all_of({never_started, ends_later})})});
  }
  if (state.name == "RUNNING") {
    return all_of({between(&Job::start, {1, to - 1}), ends_later});
  }
  const Range window{std::max<int64_t>(from, 1), to};
  return all_of({is_stored, else_on(&Job::end, between(&Job::end, window), between(&Job::run_end, window))});
}

// For the conditions that in_state() makes.
bool holds(const Condition& condition, const Job& job) {
  using enum Condition::Test;
  const auto part_holds = [&](const Condition& part) { return holds(part, job); };
  if (!condition.column) {
    return condition.test == all ? std::ranges::all_of(condition.parts, part_holds)
                                 : std::ranges::any_of(condition.parts, part_holds) == (condition.test == any);
  }
  const JobColumn column = *condition.column;
  if (condition.test == Condition::Test::is_set || !column->is_set(job)) {
    return column->is_set(job);
  }
  if (column->text != nullptr) {
    return job.*(column->text) == std::get<std::string>(condition.operands.at(0));
  }
  const int64_t value = *(job.*(column->number));
  const int64_t operand = std::get<int64_t>(condition.operands.at(0));
  return condition.test == less                     ? value < operand
         : condition.test == Condition::Test::is_in ? value == operand
                                                    : value >= operand;
}

Condition flag_condition(const Request::Names& names, Release release) {
  const std::string_view received = release < Release{23, 11} ? "StartRecieved" : "StartReceived";
  const std::array<std::string_view, 4> known{"SchedSubmit", "SchedMain", "SchedBackfill", received};
  int64_t mask = 0;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find_if(known, [&](auto flag) { return equals_ignoring_case(flag, name); });
    if (found == known.end()) {
      throw CallError("Invalid job flag {}", in_quotes(name));
    }
    mask |= 2 << (found - known.begin());
  }
  constexpr int64_t k_flag_combinations = 256;
  std::vector<int64_t> matching;
  for (int64_t flags = 0; flags < k_flag_combinations; ++flags) {
    if ((flags & mask) != 0) {
      matching.push_back(flags);
    }
  }
  return is_in(&Job::flags, matching);
}

Condition reason_condition(const Request::Names& names, Release release) {
  for (const std::string& name : names) {
    if (std::ranges::none_of(reasons_in(release), [&](auto reason) { return equals_ignoring_case(reason, name); })) {
      throw CallError("unrecognized job reason value {}.{}", in_quotes(name), suggestion(name, reasons_in(release)));
    }
  }
  return is_in_any_case(&Job::reason, names);
}

Condition association_condition(const Request::Names& names) {
  std::vector<int64_t> ids;
  for (const std::string& name : names) {
    const Int id = parse_int(name);
    if (!id) {
      throw CallError("Invalid association id {}", in_quotes(name));
    }
    ids.push_back(*id);
  }
  return is_in(&Job::association_id, ids);
}

// Slurm keeps "unlimited" and "the partition's" as its two highest numbers.
Condition time_limit_condition(Range minutes) {
  const auto stored = [](int64_t limit) { return limit < 0 ? k_infinite + 1 + limit : limit; };
  const Range range{stored(minutes.least), stored(minutes.most)};
  std::vector<int64_t> special{k_unlimited, k_partition_limit};
  std::erase_if(special, [&](int64_t limit) { return !range.contains(stored(limit)); });
  return any_of({between(&Job::time_limit_minutes, range), is_in(&Job::time_limit_minutes, special)});
}

// Users or groups. Slurm goes by number; a name serves where the number is not known.
struct Owners {
  std::string_view kind;
  JobColumn name_column;
  JobColumn number_column;
  Int (Directory::*number_of)(std::string_view);
  Text (Directory::*name_of)(int64_t);
};

Condition owned_by(const Owners& owners, const Request::Names& given, const Session& session, Source& source) {
  std::vector<Condition> choices;
  for (const std::string& word : given) {
    const Int named = (source.directory.*owners.number_of)(word);
    const Int number = named ? named : parse_int(word);
    const Text name = named || !number ? Text(word) : (source.directory.*owners.name_of)(*number);
    const Condition by_name = name ? equals(owners.name_column, std::string(*name)) : any_of({});
    const Condition by_number = number ? equals(owners.number_column, *number) : any_of({});
    // This machine may give a login another number than the cluster did.
    choices.push_back(named || !number ? any_of({by_name, all_of({lacks(owners.name_column), by_number})})
                                       : else_on(owners.number_column, by_number, by_name));
    if (!(number && name) && session.snapshot.count(source.cluster, {choices.back()}) == 0) {
      throw CallError("Invalid {} id: {}", owners.kind, printable(word));
    }
  }
  return any_of(std::move(choices));
}

} // namespace

std::span<const std::string_view> reasons_in(Release release) {
  return slurm::reasons(release >= Release{25, 11} ? slurm::ReasonCodes::since_25_11
                                                   : slurm::ReasonCodes::before_25_11);
}

Condition sluid_condition(const std::vector<int64_t>& sluids) {
  return sluids.empty() ? any_of({}) : any_of({is_in(&Job::db_index, sluids), is_in(&Job::original_sluid, sluids)});
}

void settle_window(Session& session) {
  const Request& request = session.request;
  const Instant start = time_argument(session, request.start, 0);
  const Instant end = time_argument(session, request.end, start);
  const bool has_states = !request.states.empty();
  session.from = start;
  if (start == 0 && request.jobs.empty()) {
    session.from = has_states ? session.present
                              : period_around(session.present, CalendarUnit::day, session.context.local_zone()).from;
  }
  session.to = end != 0 ? end : has_states && session.from != 0 ? session.from : session.present;
  if (session.release >= Release{21, 8} && (session.to == session.from || session.to == session.present)) {
    ++session.to;
  }
  const Zone& zone = session.context.local_zone();
  if (session.from > session.to) {
    throw CallError("Start time ({}) requested is after end time ({}).", zone.local_iso(session.from),
                    zone.local_iso(session.to));
  }
  if (request.is_verbose) {
    session.context.console().message(
        fmt::format("sacct: Jobs in the time window from {} to {}, as Slurm {} selects them",
                    zone.local_iso(session.from), zone.local_iso(session.to), session.release.text()));
  }
}

JobSelection::JobSelection(Session& session, Source& source) : m_session(session), m_source(source) {
  const Request& request = session.request;
  std::vector<Condition> parts;
  if (!request.states.empty()) {
    parts.push_back(state_condition());
  } else {
    parts.push_back(request.jobs.empty() ? eligible_before(session.to) : negated(at_least(&Job::submit, session.to)));
    parts.push_back(not_ended_before(session.from));
  }
  const auto add = [&](bool is_asked, const auto& make_condition) {
    if (is_asked) {
      parts.push_back(make_condition());
    }
  };
  for (const auto& [column, names] : {std::pair(&Job::account, &request.accounts),
                                      {&Job::name, &request.names},
                                      {&Job::partition, &request.partitions},
                                      {&Job::wckey, &request.wckeys}}) {
    add(!names->empty(), [&] { return is_in_any_case(column, *names); });
  }
  for (const std::string& feature : request.constraints) {
    parts.push_back(matches_pattern(&Job::constraints, "%" + feature + "%"));
  }
  add(!request.jobs.empty(), [&] { return id_condition(); });
  add(!request.groups.empty(), [&] { return group_condition(); });
  add(!request.qos.empty(), [&] { return qos_condition(); });
  add(!request.associations.empty(), [&] { return association_condition(request.associations); });
  add(!request.reasons.empty(), [&] { return reason_condition(request.reasons, session.release); });
  add(request.node_count.has_value(), [&] {
    return else_on(&Job::alloc_nodes, between(&Job::alloc_nodes, *request.node_count),
                   between(&Job::nodes, *request.node_count));
  });
  add(!request.duplicates, [] { return negated(equals(&Job::state, "REVOKED")); });

  const size_t heeded_by_early_json = parts.size();
  parts.push_back(user_condition());
  add(!request.flags.empty(), [&] { return flag_condition(request.flags, session.release); });
  add(request.time_limit_minutes.has_value(), [&] { return time_limit_condition(*request.time_limit_minutes); });
  if (session.has_early_json()) {
    parts.resize(heeded_by_early_json);
  }

  m_filter.condition = all_of(std::move(parts));
  m_filter.alive = {session.from - 1, session.to + 1};
  if (request.nodes) {
    choose_nodes(*request.nodes);
  }
}

Condition JobSelection::state_condition() {
  std::vector<Condition> choices;
  bool wants_suspended = false;
  for (const slurm::State* state : m_session.request.states) {
    if (state->name == "SUSPENDED") {
      wants_suspended = true;
    } else {
      choices.push_back(in_state(*state, m_session.from, m_session.to));
    }
  }
  if (wants_suspended) {
    m_states_but_suspended = any_of(choices);
    choices.push_back(else_on(&Job::suspensions, contains_text(&Job::suspensions, "-"),
                              any_of({has_time(&Job::suspended), equals(&Job::state, "SUSPENDED")})));
  }
  return any_of(std::move(choices));
}

Condition JobSelection::id_condition() {
  const std::optional<bool> whole_hetjob = m_session.request.whole_hetjob;
  std::vector<int64_t> plain;
  std::vector<int64_t> het_jobs;
  std::vector<int64_t> het_offsets;
  std::map<int64_t, std::vector<int64_t>> tasks;
  for (const slurm::JobId& id : m_session.request.jobs) {
    m_filter.ids.push_back(id.base);
    if (id.task) {
      tasks[id.base].push_back(*id.task);
    } else if (id.het_offset) {
      het_jobs.push_back(id.base);
      het_offsets.push_back(*id.het_offset);
    } else {
      plain.push_back(id.base);
    }
  }
  const Condition is_het = is_set(&Job::het_offset);
  if (whole_hetjob == true) {
    const JobQuery components{{.condition = all_of({is_in(&Job::id, plain), is_het}), .ids = plain}, {&Job::base_id}};
    m_session.snapshot.scan(m_source.cluster, components, [&](const Job& job, std::span<const Step>) {
      het_jobs.push_back(job.base_id.value_or(0));
      return true;
    });
    m_filter.ids.append_range(het_jobs);
  }
  std::vector<Condition> choices{
      is_in(&Job::id, plain),
      all_of({is_in(&Job::base_id, plain), whole_hetjob == false ? negated(is_het) : Condition()}),
      all_of({is_in(&Job::base_id, het_jobs), whole_hetjob == true ? is_het : is_in(&Job::het_offset, het_offsets)})};
  if (const std::vector<int64_t>& sluids = m_session.request.sluids; !sluids.empty()) {
    choices.push_back(sluid_condition(sluids));
    m_filter.ids.clear();
  }
  for (const auto& [array, numbers] : tasks) {
    choices.push_back(all_of({equals(&Job::base_id, array), is_in(&Job::array_task, numbers)}));
  }
  return any_of(std::move(choices));
}

Condition JobSelection::user_condition() {
  const Request& request = m_session.request;
  if (!request.users.empty()) {
    return owned_by({"user", &Job::user, &Job::uid, &Directory::uid_of, &Directory::user_name}, request.users,
                    m_session, m_source);
  }
  const Caller& caller = m_session.context.caller();
  if (caller.uid == 0 || request.all_users || !request.jobs.empty() || request.nodes) {
    return {};
  }
  if (!caller.uid) {
    return equals(&Job::user, caller.user);
  }
  const Text login = m_source.directory.user_name(*caller.uid);
  return else_on(&Job::uid, equals(&Job::uid, *caller.uid),
                 login ? equals(&Job::user, std::string(*login)) : any_of({}));
}

Condition JobSelection::group_condition() {
  return owned_by({"group", &Job::group, &Job::gid, &Directory::gid_of, &Directory::group_name},
                  m_session.request.groups, m_session, m_source);
}

Condition JobSelection::qos_condition() const {
  const std::vector<Qos> known = m_session.snapshot.facts(m_source.cluster).all<Qos>();
  for (const std::string& name : m_session.request.qos) {
    const auto is_it = [&](const Qos& qos) { return equals_ignoring_case(*qos.name, name); };
    if (!known.empty() && std::ranges::none_of(known, is_it) &&
        m_session.snapshot.count(m_source.cluster, {equals(&Job::qos, name)}) == 0) {
      throw CallError("You gave a bad qos {}", in_quotes(name));
    }
  }
  return is_in_any_case(&Job::qos, m_session.request.qos);
}

// Slurm knows a job's nodes by their places in the list that the cluster had registered when the job started, and
// looks only at the registrations in the window.
void JobSelection::choose_nodes(std::string_view list) {
  const auto nodes = slurm::expand_hostlist(list);
  if (!nodes) {
    throw CallError("Invalid node list {}", in_quotes(list));
  }
  m_nodes.insert(nodes->begin(), nodes->end());
  bool has_registered = false;
  for (const Event& event : m_session.snapshot.facts(m_source.cluster).all<Event>()) {
    if (event.node == "" && !event.cluster_nodes.value_or("").empty()) {
      has_registered = true;
      const Window period{*event.start, event.end > 0 ? *event.end : k_max_time};
      if (m_session.from == 0 || (period.from < m_session.to && period.to >= m_session.from)) {
        m_node_periods.push_back(period);
      }
    }
  }
  if (!has_registered) {
    m_node_periods = {Window()};
  }
}

JobColumns JobSelection::columns() const {
  JobColumns columns;
  if (m_states_but_suspended) {
    columns = {&Job::state,     &Job::submit,  &Job::eligible,  &Job::start,      &Job::end,
               &Job::run_start, &Job::run_end, &Job::suspended, &Job::suspensions};
  }
  if (!m_session.request.sluids.empty()) {
    columns.append_range(JobColumns{&Job::db_index, &Job::original_sluid});
  }
  if (m_session.request.cpu_count) {
    columns.append_range(JobColumns{&Job::tres_alloc, &Job::cpus});
  }
  if (m_session.request.nodes) {
    columns.append_range(JobColumns{&Job::node_list, &Job::start});
  }
  return columns;
}

bool JobSelection::is_narrower_than_filter() const {
  return m_states_but_suspended || m_session.request.cpu_count;
}

// Slurm takes the number after the last "1=" in the list of TRES by id, which is not the CPUs' if a later id ends in 1.
int64_t JobSelection::cpus_as_slurm_reads(const Job& job) const {
  std::pair<int64_t, int64_t> last{0, job.tres_alloc ? 0 : job.cpus.value_or(0)};
  for (std::string_view list = job.tres_alloc.value_or(""); !list.empty();) {
    const slurm::TresEntry entry = slurm::take_tres(list);
    if (const int64_t id = m_source.directory.tres_id(entry.name).value_or(0); id % 10 == 1) {
      last = std::max(last, {id, entry.count});
    }
  }
  if (last.first > 1) {
    m_session.note("as in Slurm, --ncpus tests another count than that of CPUs for some jobs, such as those with GPUs");
  }
  return last.second;
}

bool JobSelection::accepts(const Job& job) const {
  if (m_session.request.cpu_count && !m_session.request.cpu_count->contains(cpus_as_slurm_reads(job))) {
    return false;
  }
  if (!m_states_but_suspended || holds(*m_states_but_suspended, job)) {
    return true;
  }
  const auto touches = [&](Window span) { return span.from <= m_session.to && span.to >= m_session.from; };
  if (job.suspensions) {
    return std::ranges::any_of(parse_spans(*job.suspensions), touches);
  }
  // The source does not say when in its run the job was suspended.
  return (job.suspended > 0 || job.state == "SUSPENDED") &&
         touches({job.start.value_or(0), job.end > 0 ? *job.end : k_max_time});
}

bool JobSelection::ran_on_wanted_node(const Text& node_list, const Int& start) const {
  if (!m_session.request.nodes) {
    return true;
  }
  if (start && std::ranges::none_of(m_node_periods, [&](Window period) { return period.contains(*start); })) {
    return false;
  }
  const std::string_view list = node_list.value_or("");
  if (const auto found = m_known_node_lists.find(list); found != m_known_node_lists.end()) {
    return found->second;
  }
  if (m_known_node_lists.size() >= k_most_known_node_lists) {
    m_known_node_lists.clear();
  }
  const bool is_wanted = std::ranges::any_of(slurm::expand_hostlist(list).value_or(std::vector<std::string>()),
                                             [&](const std::string& node) { return m_nodes.contains(node); });
  m_known_node_lists.emplace(list, is_wanted);
  return is_wanted;
}

} // namespace tresor::compat::sacct
