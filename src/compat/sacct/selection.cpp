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

store::Condition has_time(model::JobColumn column) {
  return store::at_least(column, 1);
}

store::Condition lacks(model::JobColumn column) {
  return store::negated(store::is_set(column));
}

store::Condition between(model::JobColumn column, Range range) {
  return store::all_of({store::at_least(column, range.least), store::less_than(column, range.most + 1)});
}

// The test on a field, or on its stand-in for a record whose source lacks the field.
store::Condition else_on(model::JobColumn column, store::Condition test, store::Condition stand_in) {
  return store::any_of({std::move(test), store::all_of({lacks(column), std::move(stand_in)})});
}

store::Condition eligible_before(Instant moment) {
  const auto before = [&](model::JobColumn column) { return between(column, {1, moment - 1}); };
  return else_on(&model::Job::eligible, before(&model::Job::eligible),
                 else_on(&model::Job::submit, before(&model::Job::submit), before(&model::Job::run_start)));
}

store::Condition not_ended_before(Instant moment) {
  return else_on(&model::Job::end,
                 store::any_of({store::at_least(&model::Job::end, moment), store::equals(&model::Job::end, 0)}),
                 store::negated(store::less_than(&model::Job::run_end, moment)));
}

store::Condition in_state(const slurm::State& state, Instant from, Instant to) {
  const store::Condition is_stored = store::equals(&model::Job::state, std::string(state.name));
  const store::Condition ends_later =
      store::any_of({store::at_least(&model::Job::end, from + 1),
                     store::all_of({store::negated(has_time(&model::Job::end)), is_stored})});
  if (state.name == "PENDING") {
    const store::Condition never_started = store::negated(has_time(&model::Job::start));
    return store::all_of({eligible_before(to), store::any_of({store::at_least(&model::Job::start, from + 1),
                                                              store::all_of({never_started, ends_later})})});
  }
  if (state.name == "RUNNING") {
    return store::all_of({between(&model::Job::start, {1, to - 1}), ends_later});
  }
  const Range window{std::max<int64_t>(from, 1), to};
  return store::all_of(
      {is_stored, else_on(&model::Job::end, between(&model::Job::end, window), between(&model::Job::run_end, window))});
}

// For the conditions that in_state() makes.
bool holds(const store::Condition& condition, const model::Job& job) {
  using enum store::Condition::Test;
  const auto part_holds = [&](const store::Condition& part) { return holds(part, job); };
  if (!condition.column) {
    return condition.test == all ? std::ranges::all_of(condition.parts, part_holds)
                                 : std::ranges::any_of(condition.parts, part_holds) == (condition.test == any);
  }
  const model::JobColumn column = *condition.column;
  if (condition.test == store::Condition::Test::is_set || !column->is_set(job)) {
    return column->is_set(job);
  }
  if (column->text != nullptr) {
    return job.*(column->text) == std::get<std::string>(condition.operands.at(0));
  }
  const int64_t value = *(job.*(column->number));
  const int64_t operand = std::get<int64_t>(condition.operands.at(0));
  if (condition.test == less) {
    return value < operand;
  }
  return condition.test == store::Condition::Test::is_in ? value == operand : value >= operand;
}

store::Condition flag_condition(const Request::Names& names, Release release) {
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
  return store::is_in(&model::Job::flags, matching);
}

store::Condition reason_condition(const Request::Names& names, Release release) {
  for (const std::string& name : names) {
    if (std::ranges::none_of(reasons_in(release), [&](auto reason) { return equals_ignoring_case(reason, name); })) {
      throw CallError("unrecognized job reason value {}.{}", in_quotes(name), suggestion(name, reasons_in(release)));
    }
  }
  return store::is_in_any_case(&model::Job::reason, names);
}

store::Condition association_condition(const Request::Names& names) {
  std::vector<int64_t> ids;
  for (const std::string& name : names) {
    const Int id = parse_int(name);
    if (!id) {
      throw CallError("Invalid association id {}", in_quotes(name));
    }
    ids.push_back(*id);
  }
  return store::is_in(&model::Job::association_id, ids);
}

// Slurm keeps "unlimited" and "the partition's" as its two highest numbers.
store::Condition time_limit_condition(Range minutes) {
  const auto stored = [](int64_t limit) { return limit < 0 ? k_infinite + 1 + limit : limit; };
  const Range range{stored(minutes.least), stored(minutes.most)};
  std::vector<int64_t> special{model::k_unlimited, model::k_partition_limit};
  std::erase_if(special, [&](int64_t limit) { return !range.contains(stored(limit)); });
  return store::any_of(
      {between(&model::Job::time_limit_minutes, range), store::is_in(&model::Job::time_limit_minutes, special)});
}

// Users or groups. Slurm goes by number; a name serves where the number is not known.
struct Owners {
  std::string_view kind;
  model::JobColumn name_column;
  model::JobColumn number_column;
  Int (Directory::*number_of)(std::string_view);
  Text (Directory::*name_of)(int64_t);
};

store::Condition owned_by(const Owners& owners, const Request::Names& given, const Session& session, Source& source) {
  std::vector<store::Condition> choices;
  for (const std::string& word : given) {
    const Int named = (source.directory.*owners.number_of)(word);
    const Int number = named ? named : parse_int(word);
    const Text name = named || !number ? Text(word) : (source.directory.*owners.name_of)(*number);
    const store::Condition by_name = name ? store::equals(owners.name_column, std::string(*name)) : store::any_of({});
    const store::Condition by_number = number ? store::equals(owners.number_column, *number) : store::any_of({});
    // This machine may give a login another number than the cluster did.
    choices.push_back(named || !number ? store::any_of({by_name, store::all_of({lacks(owners.name_column), by_number})})
                                       : else_on(owners.number_column, by_number, by_name));
    if (!(number && name) && session.snapshot.count(source.cluster, {choices.back()}) == 0) {
      throw CallError("Invalid {} id: {}", owners.kind, printable(word));
    }
  }
  return store::any_of(std::move(choices));
}

} // namespace

std::span<const std::string_view> reasons_in(Release release) {
  return slurm::reasons(release >= Release{25, 11} ? slurm::ReasonCodes::since_25_11
                                                   : slurm::ReasonCodes::before_25_11);
}

store::Condition sluid_condition(const std::vector<int64_t>& sluids) {
  return sluids.empty() ? store::any_of({})
                        : store::any_of({store::is_in(&model::Job::db_index, sluids),
                                         store::is_in(&model::Job::original_sluid, sluids)});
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
  const Instant default_end = has_states && session.from != 0 ? session.from : session.present;
  session.to = end != 0 ? end : default_end;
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
  std::vector<store::Condition> parts;
  if (!request.states.empty()) {
    parts.push_back(state_condition());
  } else {
    parts.push_back(request.jobs.empty() ? eligible_before(session.to)
                                         : store::negated(store::at_least(&model::Job::submit, session.to)));
    parts.push_back(not_ended_before(session.from));
  }
  const auto add = [&](bool is_asked, const auto& make_condition) {
    if (is_asked) {
      parts.push_back(make_condition());
    }
  };
  for (const auto& [column, names] : {std::pair(&model::Job::account, &request.accounts),
                                      {&model::Job::name, &request.names},
                                      {&model::Job::partition, &request.partitions},
                                      {&model::Job::wckey, &request.wckeys}}) {
    add(!names->empty(), [&] { return store::is_in_any_case(column, *names); });
  }
  for (const std::string& feature : request.constraints) {
    parts.push_back(store::matches_pattern(&model::Job::constraints, "%" + feature + "%"));
  }
  add(!request.jobs.empty(), [&] { return id_condition(); });
  add(!request.groups.empty(), [&] { return group_condition(); });
  add(!request.qos.empty(), [&] { return qos_condition(); });
  add(!request.associations.empty(), [&] { return association_condition(request.associations); });
  add(!request.reasons.empty(), [&] { return reason_condition(request.reasons, session.release); });
  add(request.node_count.has_value(), [&] {
    return else_on(&model::Job::alloc_nodes, between(&model::Job::alloc_nodes, *request.node_count),
                   between(&model::Job::nodes, *request.node_count));
  });
  add(!request.duplicates, [] { return store::negated(store::equals(&model::Job::state, "REVOKED")); });

  const size_t heeded_by_early_json = parts.size();
  parts.push_back(user_condition());
  add(!request.flags.empty(), [&] { return flag_condition(request.flags, session.release); });
  add(request.time_limit_minutes.has_value(), [&] { return time_limit_condition(*request.time_limit_minutes); });
  if (session.has_early_json()) {
    parts.resize(heeded_by_early_json);
  }

  m_filter.condition = store::all_of(std::move(parts));
  m_filter.alive = {session.from - 1, session.to + 1};
  if (request.nodes) {
    choose_nodes(*request.nodes);
  }
}

store::Condition JobSelection::state_condition() {
  std::vector<store::Condition> choices;
  bool wants_suspended = false;
  for (const slurm::State* state : m_session.request.states) {
    if (state->name == "SUSPENDED") {
      wants_suspended = true;
    } else {
      choices.push_back(in_state(*state, m_session.from, m_session.to));
    }
  }
  if (wants_suspended) {
    m_states_but_suspended = store::any_of(choices);
    choices.push_back(
        else_on(&model::Job::suspensions, store::contains_text(&model::Job::suspensions, "-"),
                store::any_of({has_time(&model::Job::suspended), store::equals(&model::Job::state, "SUSPENDED")})));
  }
  return store::any_of(std::move(choices));
}

store::Condition JobSelection::id_condition() {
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
  const store::Condition is_het = store::is_set(&model::Job::het_offset);
  if (whole_hetjob == true) {
    const store::JobQuery components{
        {.condition = store::all_of({store::is_in(&model::Job::id, plain), is_het}), .ids = plain},
        {&model::Job::base_id}};
    m_session.snapshot.scan(m_source.cluster, components, [&](const model::Job& job, std::span<const model::Step>) {
      het_jobs.push_back(job.base_id.value_or(0));
      return true;
    });
    m_filter.ids.append_range(het_jobs);
  }
  std::vector<store::Condition> choices{
      store::is_in(&model::Job::id, plain),
      store::all_of({store::is_in(&model::Job::base_id, plain),
                     whole_hetjob == false ? store::negated(is_het) : store::Condition()}),
      store::all_of({store::is_in(&model::Job::base_id, het_jobs),
                     whole_hetjob == true ? is_het : store::is_in(&model::Job::het_offset, het_offsets)})};
  if (const std::vector<int64_t>& sluids = m_session.request.sluids; !sluids.empty()) {
    choices.push_back(sluid_condition(sluids));
    m_filter.ids.clear();
  }
  for (const auto& [array, numbers] : tasks) {
    choices.push_back(
        store::all_of({store::equals(&model::Job::base_id, array), store::is_in(&model::Job::array_task, numbers)}));
  }
  return store::any_of(std::move(choices));
}

store::Condition JobSelection::user_condition() {
  const Request& request = m_session.request;
  if (!request.users.empty()) {
    return owned_by({"user", &model::Job::user, &model::Job::uid, &Directory::uid_of, &Directory::user_name},
                    request.users, m_session, m_source);
  }
  const access::Caller& caller = m_session.context.caller();
  if (caller.uid == 0 || request.all_users || !request.jobs.empty() || request.nodes) {
    return {};
  }
  if (!caller.uid) {
    return store::equals(&model::Job::user, caller.user);
  }
  const Text login = m_source.directory.user_name(*caller.uid);
  return else_on(&model::Job::uid, store::equals(&model::Job::uid, *caller.uid),
                 login ? store::equals(&model::Job::user, std::string(*login)) : store::any_of({}));
}

store::Condition JobSelection::group_condition() {
  return owned_by({"group", &model::Job::group, &model::Job::gid, &Directory::gid_of, &Directory::group_name},
                  m_session.request.groups, m_session, m_source);
}

store::Condition JobSelection::qos_condition() const {
  const std::vector<model::Qos> known = m_session.snapshot.facts(m_source.cluster).all<model::Qos>();
  for (const std::string& name : m_session.request.qos) {
    const auto is_it = [&](const model::Qos& qos) { return equals_ignoring_case(*qos.name, name); };
    if (!known.empty() && std::ranges::none_of(known, is_it) &&
        m_session.snapshot.count(m_source.cluster, {store::equals(&model::Job::qos, name)}) == 0) {
      throw CallError("You gave a bad qos {}", in_quotes(name));
    }
  }
  return store::is_in_any_case(&model::Job::qos, m_session.request.qos);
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
  for (const model::Event& event : m_session.snapshot.facts(m_source.cluster).all<model::Event>()) {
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

model::JobColumns JobSelection::columns() const {
  model::JobColumns columns;
  if (m_states_but_suspended) {
    columns = {&model::Job::state,   &model::Job::submit,    &model::Job::eligible,
               &model::Job::start,   &model::Job::end,       &model::Job::run_start,
               &model::Job::run_end, &model::Job::suspended, &model::Job::suspensions};
  }
  if (!m_session.request.sluids.empty()) {
    columns.append_range(model::JobColumns{&model::Job::db_index, &model::Job::original_sluid});
  }
  if (m_session.request.cpu_count) {
    columns.append_range(model::JobColumns{&model::Job::tres_alloc, &model::Job::cpus});
  }
  if (m_session.request.nodes) {
    columns.append_range(model::JobColumns{&model::Job::node_list, &model::Job::start});
  }
  return columns;
}

bool JobSelection::is_narrower_than_filter() const {
  return m_states_but_suspended || m_session.request.cpu_count;
}

// Slurm takes the number after the last "1=" in the list of TRES by id, which is not the CPUs' if a later id ends in 1.
int64_t JobSelection::cpus_as_slurm_reads(const model::Job& job) const {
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

bool JobSelection::accepts(const model::Job& job) const {
  if (m_session.request.cpu_count && !m_session.request.cpu_count->contains(cpus_as_slurm_reads(job))) {
    return false;
  }
  if (!m_states_but_suspended || holds(*m_states_but_suspended, job)) {
    return true;
  }
  const auto touches = [&](Window span) { return span.from <= m_session.to && span.to >= m_session.from; };
  if (job.suspensions) {
    return std::ranges::any_of(model::parse_spans(*job.suspensions), touches);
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
