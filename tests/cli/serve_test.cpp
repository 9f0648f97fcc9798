// The server, through its socket: the API against the command line, every route with every role, and bad requests.
#include "base/text.hpp"
#include "cli/server.hpp"

#include <future>

#include <gmock/gmock.h>
#include <simdjson.h>

namespace tresor::test::serving {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr auto k_header =
    "JobID|JobIDRaw|JobName|User|Account|Partition|QOS|State|Submit|Start|End|AllocTRES|NodeList\n";

// An hour on the given day of January 2025.
std::string job_line(int id, std::string_view name, std::string_view user, std::string_view account, int cpus) {
  return fmt::format("{0}|{0}|{1}|{2}|{3}|main|normal|COMPLETED|2025-01-{5:02}T09:00:00|2025-01-{5:02}T10:00:00|"
                     "2025-01-{5:02}T11:00:00|cpu={4},mem=1G,node=1|n1\n",
                     id, name, user, account, cpus, id % 28 + 1);
}

// science holds chem and phys. cleo coordinates science, and olga is one of Slurm's operators.
constexpr auto k_associations = R"(ID|Cluster|Account|ParentName|User|Partition|Share
1|cluster|root||||1
2|cluster|science|root|||1
3|cluster|chem|science|||1
4|cluster|phys|science|||1
5|cluster|arts|root|||1
6|cluster|chem||ada||1
7|cluster|chem||bob||1
8|cluster|phys||pia||1
9|cluster|arts||zedrick||1
)";
constexpr auto k_users = "User|Def Acct|Admin|Coord Accounts\ncleo||None|science\nolga||Operator|\nada|chem|None|\n";
constexpr auto k_proxy_settings = R"([serve]
user_header = "X-Remote-User"
trusted_proxies = ["127.0.0.1"]
admins = ["kim"]
)";

const std::string k_admin = "Authorization: Bearer the-administrators-token\r\n";

std::string as(std::string_view user) {
  return fmt::format("X-Remote-User: {}\r\nX-Tresor-Proxy-Secret: the-secret-of-the-proxy\r\n", user);
}

void prepare(Program& program, std::string_view settings) {
  program.set("TRESOR_TOKEN", "the-administrators-token");
  program.set("TRESOR_PROXY_SECRET", "the-secret-of-the-proxy");
  program.set("TRESOR_NOW", "2025-02-10T00:00:00");
  program.set("TRESOR_SETTINGS", program.scratch().write("settings.toml", settings));
}

class Serve : public testing::Test {
protected:
  static void SetUpTestSuite() {
    program = std::make_unique<Program>();
    prepare(*program, k_proxy_settings);
    const ScratchDirectory& files = program->scratch();
    program->output(
        {"import", "--as-of", "2025-02-10",
         files.write("jobs.txt", k_header + job_line(1, "<script>", "ada", "chem", 1) +
                                     job_line(2, "b", "bob", "chem", 2) + job_line(3, "p", "pia", "phys", 4) +
                                     job_line(4, "undisclosed", "zedrick", "arts", 8)),
         files.write("assoc.txt", k_associations), files.write("users.txt", k_users),
         files.write("slurm.conf",
                     "ClusterName=cluster\nNodeName=n1 CPUs=16 RealMemory=64000\nPartitionName=main Nodes=n1\n")});
    for (const auto& [project, account] : {std::pair{"catalysis", "chem"}, {"frescoes", "arts"}}) {
      program->output({"bank", "open", project, "--account", account});
      program->output({"bank", "deposit", project, "cpu=100", "--period", "2025"});
    }
    program->output({"bank", "close", "--period", "2025-01"});
    server = std::make_unique<Server>(*program);
  }

  static void TearDownTestSuite() {
    server.reset();
    program.reset();
  }

  static Reply api(const std::string& target, const std::string& headers = k_admin) {
    return server->get("/api/v1/" + target, headers);
  }

  static std::vector<std::string> values(const std::string& target, const std::string& headers,
                                         const std::string& key) {
    const Reply reply = api(target, headers);
    EXPECT_EQ(reply.status, 200) << target << reply.body;
    return column(reply.rows(), key);
  }

  // Every report in the API's own description, with a value for each required parameter.
  static std::map<std::string, std::string> described_reports() {
    const std::map<std::string_view, std::string> required{{"job", "id=1"},
                                                           {"bank/invoice", "period=2025-01"},
                                                           {"why", "id=1"},
                                                           {"seff", "id=1"},
                                                           {"names", "kind=user"},
                                                           {"bank/quote", "account=chem&time=60"},
                                                           {"bank/whatif", "priced-in=su&price=cpu%3D1"}};
    simdjson::dom::parser parser;
    std::map<std::string, std::string> targets;
    for (const auto [path, item] : simdjson::dom::object(parser.parse(api("openapi.json").body)["paths"])) {
      if (item["get"]["parameters"].is_array()) {
        const std::string_view route = path.substr(std::string_view("/api/v1/").size());
        targets[std::string(route)] = fmt::format("{}?{}", route, required.contains(route) ? required.at(route) : "");
      }
    }
    return targets;
  }

  static inline std::unique_ptr<Program> program;
  static inline std::unique_ptr<Server> server;
};

TEST_F(Serve, AnswersAsTheCommandLineDoes) {
  EXPECT_EQ(api("usage?by=account,month&user=ada&user=pia").body,
            program->output({"usage", "--by", "account,month", "--user", "ada,pia", "--format", "json"}));
  EXPECT_EQ(api("usage?tree&format=csv&unit=minutes").body,
            program->output({"usage", "--tree", "--format", "csv", "--unit", "minutes"}));
  EXPECT_EQ(api("bank/balance?project=frescoes").body,
            program->output({"bank", "balance", "frescoes", "--format", "json"}));
  EXPECT_EQ(api("usage?by=user&format=xlsx").body, program->output({"usage", "--by", "user", "--format", "xlsx"}));
  EXPECT_EQ(api("usage?tree=false").body, api("usage").body);
}

TEST_F(Serve, AnnotatesWithColumnsTotalsAndNotes) {
  simdjson::dom::parser parser;
  const simdjson::dom::element answer = parser.parse(api("usage?by=user&limit=1&format=annotated").body);
  EXPECT_EQ(simdjson::dom::array(answer["rows"]).size(), 1);
  EXPECT_EQ(int64_t(answer["totals"].at(0)["cpu_seconds"]), 15 * 3600);
  EXPECT_EQ(simdjson::minify(answer["columns"].at(2)),
            R"({"key":"cpu_seconds","heading":"CPU hours","type":"usage","is_detail":false})");
  EXPECT_THAT(simdjson::minify(answer["notes"]), HasSubstr("1 of 4 rows"));
  EXPECT_TRUE(bool(answer["has_more"]));
}

// jobs pages by itself, usage only limits, and waits does neither.
TEST_F(Serve, PagesAddUpToTheWhole) {
  for (const std::string target : {"jobs?fields=user", "usage?by=user", "waits?by=user"}) {
    const Reply first = api(target + "&limit=3");
    const Reply second = api(target + "&limit=3&offset=3");
    std::vector<JsonRow> rows = first.rows();
    rows.append_range(second.rows());
    EXPECT_EQ(rows, api(target).rows()) << target;
    const size_t link = first.head.find("Link: <") + 7;
    const std::string next = first.head.substr(link, first.head.find(">; rel=\"next\"") - link);
    EXPECT_EQ(api(std::string(split_once(target, '?').first) + next).body, second.body) << target;
    EXPECT_THAT(second.head, Not(HasSubstr("rel=\"next\""))) << target;
    EXPECT_THAT(api(target + "&offset=9").rows(), IsEmpty()) << target;
  }
  EXPECT_THAT(api("waits?by=user&limit=1").head, HasSubstr("X-Total-Count: 4\r\n"));
}

TEST_F(Serve, EveryRouteKnowsEveryRole) {
  const std::set<std::string> for_everyone{"jobs",           "job",       "fields",       "usage",       "waits",
                                           "efficiency",     "features",  "bank/balance", "bank/grants", "bank/history",
                                           "bank/statement", "bank/caps", "bank/rates",   "names",       "periods",
                                           "stats",          "demand",    "goodput",      "why",         "seff",
                                           "advise",         "bank/quote"};
  std::map<std::string, std::string> reports = described_reports();
  EXPECT_EQ(reports.erase("me"), 1U); // It differs with who asks; see the next test.
  EXPECT_GT(reports.size(), for_everyone.size());
  for (const auto& [route, target] : reports) {
    SCOPED_TRACE(target);
    EXPECT_EQ(api(target, "").status, 401);
    const Reply whole = api(target);
    EXPECT_THAT(whole.status,
                for_everyone.contains(route) ? testing::Matcher<int>(200) : testing::AnyOf(200, 400, 422));
    for (const char* admin : {"kim", "olga"}) {
      EXPECT_EQ(api(target, as(admin)).body, whole.body);
    }
    for (const char* person : {"cleo", "ada"}) {
      const Reply reply = api(target + "&format=annotated", as(person));
      EXPECT_EQ(reply.status, for_everyone.contains(route) ? 200 : 403) << reply.body;
      for (const char* hidden : {"zedrick", "undisclosed", "\"arts\"", "frescoes"}) {
        EXPECT_THAT(reply.body, Not(HasSubstr(hidden)));
      }
    }
  }
  for (const auto& [target, for_user, for_nobody] : {std::tuple{"/metrics", 403, 401},
                                                     {"/api/v1/session", 200, 401},
                                                     {"/api/v1/openapi.json", 200, 401},
                                                     {"/healthz", 200, 200},
                                                     {"/", 200, 200}}) {
    EXPECT_EQ(server->get(target, k_admin).status, 200) << target;
    EXPECT_EQ(server->get(target, as("cleo")).status, for_user) << target;
    EXPECT_EQ(server->get(target, as("ada")).status, for_user) << target;
    EXPECT_EQ(server->get(target, "").status, for_nobody) << target;
  }
}

TEST_F(Serve, MeIsAboutTheCallerUnlessAnAdministratorNamesAnother) {
  const Reply own = api("me", as("ada"));
  EXPECT_THAT(column(own.rows(), "name"), ElementsAre("catalysis"));
  EXPECT_EQ(api("me?user=ada").body, own.body);
  EXPECT_EQ(api("me?user=ada", as("cleo")).status, 403);
  EXPECT_EQ(api("me").status, 400);
}

TEST_F(Serve, PeopleSeeTheirOwnJobsAndThoseThatTheyCoordinate) {
  EXPECT_THAT(values("jobs", as("ada"), "user"), ElementsAre("ada"));
  EXPECT_THAT(values("jobs?sort=cpus:desc", as("cleo"), "user"), ElementsAre("pia", "bob", "ada"));
  EXPECT_THAT(values("jobs", as("stranger"), "user"), IsEmpty());
  EXPECT_THAT(values("jobs?user=bob", as("ada"), "user"), IsEmpty());
  EXPECT_THAT(values("usage?account=root", as("ada"), "cpu_seconds"), ElementsAre("3600"));
  EXPECT_THAT(values("usage?tree", as("cleo"), "cpu_seconds"), ElementsAre("25200", "25200", "10800", "14400"));
  EXPECT_THAT(values("waits?by=user", as("ada"), "user"), ElementsAre("ada"));
  EXPECT_THAT(api("job?id=2", as("ada")).body, HasSubstr("there is no job"));
}

// January is closed, so its statement comes from the journal and not from the jobs.
TEST_F(Serve, MembersSeeTheirProjectsTotalsButOnlyTheirOwnLines) {
  EXPECT_THAT(values("bank/balance", as("ada"), "used_seconds"), ElementsAre("10800"));
  EXPECT_THAT(values("bank/balance?account=arts", as("ada"), "project"), IsEmpty());
  EXPECT_THAT(values("bank/balance", as("pia"), "project"), IsEmpty());
  for (const std::string target : {"bank/statement?period=2025-01&by=user", "bank/statement?by=job"}) {
    EXPECT_THAT(values(target, as("ada"), "user"), ElementsAre("ada"));
    EXPECT_THAT(values(target + "&user=bob", as("ada"), "user"), IsEmpty());
    EXPECT_THAT(values(target, as("cleo"), "user"), ElementsAre("ada", "bob"));
  }
  // Whether a colleague has charges must not show in the notes either.
  const std::string of_member = "bank/statement?by=user&format=annotated&user=";
  EXPECT_THAT(api(of_member + "bob", as("ada")).body, HasSubstr("coordinators only"));
  EXPECT_THAT(api(of_member + "pia", as("ada")).body, HasSubstr("coordinators only"));
  EXPECT_EQ(api("bank/balance?project=frescoes", as("cleo")).status, 403);
  EXPECT_EQ(api("bank/balance?project=frescoe", as("cleo")).body,
            "{\"error\":\"you belong to no project 'frescoe'\"}\n");
}

TEST_F(Serve, MembersGetQuotesOfTheirOwnProjectsOnly) {
  const std::string quote = "bank/quote?ntasks=2&time=60&";
  for (const char* payer : {"account=chem", "project=catalysis"}) {
    EXPECT_THAT(values(quote + payer, as("ada"), "cost_seconds"), ElementsAre("7200"));
    EXPECT_EQ(api(quote + payer, as("ada")).body, api(quote + payer).body);
  }
  // The answer is the same for an account that has a project and one that has none.
  EXPECT_THAT(api(quote + "account=arts", as("ada")).body, HasSubstr("no project that you belong to"));
  EXPECT_EQ(api(quote + "account=arts", as("ada")).body, api(quote + "account=phys", as("ada")).body);
  for (const char* hidden : {"project=frescoes", "project=frescoe", "user=bob"}) {
    EXPECT_EQ(api(quote + hidden, as("ada")).status, 403) << hidden;
  }
}

TEST(ServeUsers, NotesHintsAndAttributesTellNothingOfOthers) {
  Program program;
  prepare(program, k_proxy_settings);
  const ScratchDirectory& files = program.scratch();
  program.output({"import", "--as-of", "2025-02-10", files.write("assoc.txt", k_associations),
                  files.write("jobs.txt", k_header + job_line(1, "a", "ada", "chem", 1)),
                  files.write("undated.txt", "JobID|User|Account|State|Elapsed|AllocTRES\n"
                                             "2|ada|chem|COMPLETED|01:00:00|cpu=1\n"
                                             "3|zedrick|arts|COMPLETED|01:00:00|cpu=1,license/secret=1\n"
                                             "4|zedrick|arts|COMPLETED|01:00:00|cpu=1\n")});
  program.output({"bank", "open", "catalysis", "--account", "chem"});
  program.output({"bank", "deposit", "catalysis", "cpu=100", "--period", "2025"});
  program.output({"org", "set", "node", "n1", "hourly_cost=28.75", "rack=r7"});
  const Server server(program);
  const auto body = [&](const std::string& target, const std::string& headers) {
    return server.get("/api/v1/" + target, headers).body;
  };
  EXPECT_THAT(body("bank/balance?format=annotated", as("ada")), HasSubstr("for lack of dates: 1 job of"));
  for (const auto& [target, secret] : {std::pair{"usage?tres=license/secrets", "'license/secret'"},
                                       {"usage?by=hourly_cost", "28.75"},
                                       {"names?kind=hourly_cost", "28.75"},
                                       {"usage?where=hourly_cost%3D28.75", "3600"},
                                       {"session", "hourly_cost"}}) {
    EXPECT_THAT(body(target, k_admin), HasSubstr(secret)) << target;
    EXPECT_THAT(body(target, as("ada")), Not(HasSubstr(secret))) << target;
  }
  EXPECT_THAT(body("usage?by=rack", as("ada")), HasSubstr("r7"));
}

// ada becomes ada.k, and another person gets her login within the month, which is closed before tresor learns of it.
TEST(ServeRenames, AClosedStatementShowsMembersTheirRowsByTodaysLogin) {
  Program program;
  prepare(program, k_proxy_settings);
  const ScratchDirectory& files = program.scratch();
  program.output({"import", "--as-of", "2025-01-05", files.write("assoc.txt", k_associations)});
  program.output(
      {"import", "--as-of", "2025-02-09", "--covers", "2025-01-01..2025-02-09",
       files.write("jobs.txt", k_header + job_line(1, "a", "ada", "chem", 1) + job_line(20, "b", "ada", "chem", 2))});
  program.output({"bank", "open", "catalysis", "--account", "chem"});
  program.output({"bank", "deposit", "catalysis", "cpu=100", "--period", "2025"});
  program.output({"bank", "close", "--period", "2025-01"});
  program.output({"import", "--as-of", "2025-02-10",
                  files.write("later.txt", "ID|Cluster|Account|ParentName|User|Partition\n3|cluster|chem|science||\n"
                                           "6|cluster|chem||ada.k|\n10|cluster|chem||ada|\n")});
  const Server server(program);
  for (const std::string detail : {"user", "job"}) {
    for (const auto& [reader, seconds] : {std::pair{"ada.k", "3600"}, {"ada", "7200"}}) {
      const auto rows = server.get("/api/v1/bank/statement?period=2025-01&by=" + detail, as(reader)).rows();
      EXPECT_THAT(column(rows, "user"), ElementsAre("ada"));
      EXPECT_THAT(column(rows, "used_seconds"), ElementsAre(seconds)) << reader;
    }
  }
}

TEST_F(Serve, WrongCredentialsAreNone) {
  for (const char* headers : {"Authorization: Bearer the-administrators-toke\r\n",
                              "Authorization: Bearer the-administrators-tokenx\r\n", "Authorization: Bearer \r\n",
                              "X-Remote-User: kim\r\n", "X-Remote-User: kim\r\nX-Tresor-Proxy-Secret: other\r\n"}) {
    const Reply reply = api("usage", headers);
    EXPECT_EQ(reply.status, 401) << headers;
    EXPECT_THAT(reply.head, HasSubstr("WWW-Authenticate: Bearer"));
  }
  EXPECT_EQ(api("usage", as("")).status, 401);
  EXPECT_EQ(api("usage", "X-Remote-User: kim\r\n" + as("ada")).status, 400);
}

TEST_F(Serve, ABadRequestGetsItsCause) {
  for (const auto& [target, status, cause] : std::vector<std::tuple<std::string, int, std::string>>{
           {"usage?by=acount", 400, "Did you mean 'account'"},
           {"usage?perod=2025", 400, "Did you mean 'period'"},
           {"usage?period=2025&period=2024", 400, "more than once"},
           {"usage?from=2025-02-01&to=2025-01-01", 400, "ends before it starts"},
           {"usage?limit=-1", 400, "whole number"},
           {"usage?tree=perhaps", 400, "true or false"},
           {"usage?format=table", 400, "the choices are"},
           {"usage?store=other", 400, "no parameter 'store'"},
           {"jobs?name=%FF", 400, "not UTF-8"},
           {"job", 400, "needs the parameter 'id'"},
           {"bank/quote?script=job.sh", 400, "for the command line only"},
           {"bank/balance?project=none", 422, "'none'"},
           {"usag", 404, "Did you mean '/api/v1/usage'"},
           {"sql", 404, "there is no report"},
           {"import", 404, "there is no report"},
           {"bank/deposit", 404, "there is no report"},
           {"jobs?name=" + std::string(9000, 'x'), 414, "longer than"}}) {
    const Reply reply = api(target);
    EXPECT_EQ(reply.status, status) << target.substr(0, 50);
    EXPECT_THAT(reply.body, HasSubstr(cause));
  }
  const std::string rest = " /api/v1/usage HTTP/1.1\r\nConnection: close\r\nContent-Length: 4\r\n\r\nbody";
  EXPECT_EQ(server->send("POST" + rest).status, 405);
  EXPECT_EQ(server->send("GET" + rest).status, 413);
}

TEST_F(Serve, PagesComeWithAStrictPolicyAndAreCached) {
  const Reply page = server->get("/", "");
  EXPECT_THAT(page.head, HasSubstr("Content-Security-Policy: default-src 'none'; script-src 'self';"));
  const size_t tag = page.head.find("ETag: ") + 6;
  EXPECT_EQ(server->get("/", "If-None-Match: " + page.head.substr(tag, 18) + "\r\n").status, 304);
  EXPECT_THAT(api("usage").head, HasSubstr("Cache-Control: no-store"));
}

TEST_F(Serve, MetricsHoldUsageAndBudgets) {
  const std::string metrics = server->get("/metrics", k_admin).body;
  EXPECT_THAT(metrics, HasSubstr("\n# TYPE tresor_capacity_gpus_queued gauge\n"));
  EXPECT_THAT(metrics, HasSubstr("\ntresor_data_jobs{cluster=\"cluster\"} 4\n"));
  EXPECT_THAT(metrics, HasSubstr("\ntresor_usage_cpu_seconds{cluster=\"cluster\",account=\"chem\"} 10800\n"));
  EXPECT_THAT(metrics, HasSubstr("\ntresor_budget_available_seconds{project=\"frescoes\",resource=\"cpu\"} 331200\n"));
}

// Of six nodes with two GPUs each, two are out of order, one is powered off, and one was repaired.
TEST(ServeFleet, MetricsHoldOutagesPowerAndDemand) {
  Program program;
  prepare(program, k_proxy_settings);
  const ScratchDirectory& files = program.scratch();
  program.output(
      {"import", "--as-of", "2025-02-10",
       files.write("slurm.conf", "ClusterName=alpha\nAccountingStorageTRES=gres/gpu,gres/gpu:h100\n"
                                 "NodeName=g[1-6] CPUs=4 Gres=gpu:h100:2\nNodeName=c[1-2] CPUs=4\n"),
       files.write("jobs.txt", R"(JobID|Cluster|User|State|Submit|Eligible|Start|End|NodeList|AllocTRES|ReqTRES
1|alpha|ada|RUNNING|2025-02-01T00:00:00|2025-02-01T00:00:00|2025-02-09T00:00:00|Unknown|g5|cpu=1,gres/gpu=1,node=1|
2_[1-3]|alpha|ada|PENDING|2025-02-09T00:00:00|2025-02-09T00:00:00|Unknown|Unknown|||cpu=1,gres/gpu:h100=3,gres/gpu=3
)"),
       files.write("events.txt", R"(Cluster|NodeName|TimeStart|TimeEnd|State|Reason
alpha|g1|2025-02-08T00:00:00|Unknown|DOWN|Xid 79
alpha|g2|2025-02-08T00:00:00|Unknown|DRAIN|ECC errors
alpha|g3|2025-02-08T00:00:00|Unknown|IDLE~|Powered down
alpha|g4|2025-02-02T00:00:00|2025-02-03T00:00:00|DOWN|Not responding
alpha|c1|2025-02-08T00:00:00|Unknown|IDLE~|Powered down
)")});
  const std::string metrics = Server(program).get("/metrics", k_admin).body;
  const auto expect = [&](std::string_view type, const std::map<std::string_view, int>& samples) {
    for (const auto& [name, value] : samples) {
      EXPECT_THAT(metrics, HasSubstr(fmt::format("\ntresor_capacity_{}{{cluster=\"alpha\",gpu_type=\"{}\"}} {}\n", name,
                                                 type, value)));
    }
  };
  expect("h100", {{"nodes", 6},
                  {"nodes_down", 2},
                  {"nodes_powered_off", 1},
                  {"gpus", 12},
                  {"gpus_down", 4},
                  {"gpus_powered_off", 2},
                  {"gpus_in_maintenance", 0},
                  {"gpus_available", 6},
                  {"gpus_allocated", 1},
                  {"gpus_queued", 9}});
  expect("none", {{"nodes", 2}, {"nodes_down", 0}, {"nodes_powered_off", 1}, {"gpus", 0}});
}

TEST_F(Serve, TwentyClientsAtOnceEachGetTheirOwnAnswer) {
  const std::vector<std::pair<std::string, std::string>> people{
      {"ada", "3600"}, {"bob", "7200"}, {"cleo", "25200"}, {"kim", "54000"}};
  std::vector<std::future<Reply>> replies(20);
  for (size_t i = 0; i < replies.size(); ++i) {
    replies[i] = std::async(std::launch::async, [&, i] { return api("usage", as(people[i % 4].first)); });
  }
  for (size_t i = 0; i < replies.size(); ++i) {
    EXPECT_THAT(column(replies[i].get().rows(), "cpu_seconds"), ElementsAre(people[i % 4].second));
  }
}

TEST_F(Serve, RefusesAPortThatIsTaken) {
  const ProcessResult second = program->run({"serve", "--listen", fmt::format("127.0.0.1:{}", server->port())});
  EXPECT_EQ(second.exit_code, 1);
  EXPECT_THAT(second.errors, HasSubstr("already in use"));
  EXPECT_EQ(program->run({"serve", "--listen", "localhost"}).exit_code, 2);
}

TEST(ServeAlone, MakesATokenAndShowsNewImportsWithoutARestart) {
  Program program;
  program.set("TRESOR_TOKEN", "");
  Server server(program);
  const std::string token = std::string(trim(split_once(server.greeting(), '=').second));
  EXPECT_EQ(token.size(), 48);
  const std::string admin = "Authorization: Bearer " + token + "\r\n";
  EXPECT_THAT(server.get("/api/v1/session", admin).body, HasSubstr("\"clusters\":[]"));
  for (const int id : {1, 2}) {
    program.import(k_header + job_line(id, "a", "ada", "chem", 1));
    EXPECT_EQ(server.get("/api/v1/jobs", admin).rows().size(), id);
  }
  EXPECT_EQ(server.get("/api/v1/jobs", as("ada")).status, 401);
  EXPECT_EQ(server.stop().exit_code, 0);
}

TEST(ServeAlone, KeepsToItsSettings) {
  Program program;
  prepare(program, "[serve]\nuser_header = 'X-Remote-User'\ntrusted_proxies = ['127.0.0.2']\nmost_answer_mib = 2\n");
  std::string jobs = k_header;
  for (int id = 1; id <= 1000; ++id) {
    jobs += job_line(id, std::string(2500, 'n'), "ada", "chem", 1);
  }
  program.import(jobs);
  const Server server(program);
  EXPECT_EQ(server.get("/api/v1/usage", as("ada")).status, 401);
  EXPECT_THAT(server.get("/api/v1/jobs?fields=name", k_admin).body, HasSubstr("longer than 2 MiB"));

  // Long enough to be sent from a file.
  EXPECT_EQ(server.get("/api/v1/jobs?fields=name&limit=600", k_admin).rows().size(), 600);

  prepare(program, "[serve]\nuser_header = 'X-Remote-User'\ntrusted_proxies = ['portal']\n");
  EXPECT_THAT(program.run({"serve"}).errors, HasSubstr("'portal', which is no IP address"));
}

class Report : public Serve {};

TEST_F(Report, IsOnePageWithTheCommandsFigures) {
  const Path file = program->scratch().path() / "science.html";
  program->output(
      {"report", "--period", "2025-01", "--account", "science", "--title", "<b>R&D</b>", "--jobs", "-o", file});
  const std::string page = read_file(file);
  for (const char* text :
       {"<h1>&#60;b&#62;R&#38;D&#60;/b&#62;</h1>", "From 2025-01-01 to 2025-01-31",
        "3 users in 2 accounts had 3 jobs, which used 7.0 CPU hours",
        "The account phys used the most, 57.1% of the CPU hours.", "Half of the jobs started within 1 hour",
        "Utilisation by class", "<td>catalysis</td>", "No job has measurements"}) {
    EXPECT_THAT(page, HasSubstr(text));
  }
  for (const char* text : {"zedrick", "frescoes", "<script", "href", "src=", "url("}) {
    EXPECT_THAT(page, Not(HasSubstr(text)));
  }
  EXPECT_THAT(read_file(program->scratch().path() / "science-jobs.csv"),
              HasSubstr("\ncluster,1,<script>,ada,chem,main,normal,COMPLETED,2025-01-02 09:00:00,2025-01-02 10:00:00,"
                        "2025-01-02 11:00:00,1.0000,1,1,"));
}

TEST_F(Report, SaysWhatItLacks) {
  EXPECT_THAT(program->output({"report", "--period", "2019"}), HasSubstr("The records do not cover this period."));
  EXPECT_THAT(program->output({"report", "--period", "2025-02"}),
              testing::AllOf(HasSubstr("No job ran in this period."), HasSubstr("The records end on 2025-02-10")));
  EXPECT_EQ(program->run({"report", "--jobs"}).exit_code, 2);
  EXPECT_EQ(program->run({"report", "--period", "spring"}).exit_code, 2);

  const Program bare;
  bare.import(k_header + job_line(1, "a", "<i>", "chem", 1));
  const std::string page = bare.output({"report"});
  EXPECT_THAT(page, HasSubstr("Utilisation is left out: "));
  EXPECT_THAT(page, HasSubstr("<dt>GPU hours</dt>\n<dd>unknown</dd>"));
  EXPECT_THAT(page, HasSubstr("<td>&#60;i&#62;</td>"));
}

TEST_F(Report, APartitionIsNotCalledTheCluster) {
  EXPECT_THAT(program->output({"report", "--period", "2025-01", "--partition", "main"}),
              HasSubstr("% of the CPUs in main."));
}

// Nobody's name is known, and nor are the GPUs of January's long job.
TEST_F(Report, NeitherCountsNorComparesWhatIsUnknown) {
  const Program bare;
  bare.import("JobID|State|Start|End|AllocTRES|SubmitLine\n"
              "1|COMPLETED|2025-01-01T00:00:00|2025-01-01T01:00:00|cpu=1,node=1|srun -G1 x\n"
              "2|COMPLETED|2025-01-10T00:00:00|2025-01-20T00:00:00|cpu=1,node=1|sbatch y\n"
              "3|COMPLETED|2025-02-01T00:00:00|2025-03-01T00:00:00|cpu=1,gres/gpu=1,node=1|sbatch y\n",
              {"--as-of", "2025-03-01T00:00:00"});
  const std::string page = bare.output({"report", "--period", "2025-02"});
  EXPECT_THAT(page, HasSubstr("<li>1 job used 672 CPU hours and 672 GPU hours."));
  EXPECT_THAT(page, HasSubstr("CPU hours were 178.8% higher"));
  EXPECT_THAT(page, Not(HasSubstr("GPU hours were")));
}

} // namespace
} // namespace tresor::test::serving
