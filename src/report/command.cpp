#include "report/command.hpp"

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "output/table_writer.hpp"
#include "report/page.hpp"
#include "report/pdf.hpp"

namespace tresor::report {
namespace {

constexpr std::string_view k_job_fields = "cluster,job_id,name,user,account,partition,qos,state,submit,start,end,"
                                          "elapsed_seconds,nodes,cpus,gpus,gpus_source,mem_mib,mem_source,cpu_seconds,"
                                          "gpu_seconds,billing_seconds";

// Without it, Excel does not read UTF-8.
constexpr std::string_view k_byte_order_mark = "\xEF\xBB\xBF";

// A file with such an ending would be taken for something that it is not.
constexpr auto k_other_formats =
    std::to_array<std::string_view>({".csv",  ".tsv", ".json", ".xml", ".parquet", ".xls", ".xlsx", ".ods", ".doc",
                                     ".docx", ".odt", ".rtf",  ".ppt", ".pptx",    ".txt", ".md",   ".tex", ".ps",
                                     ".png",  ".jpg", ".jpeg", ".svg", ".gz",      ".bz2", ".xz",   ".zst", ".zip"});

commands::NamedTexts selection_parameters(const commands::Arguments& arguments) {
  commands::NamedTexts parameters;
  for (const commands::Option& option : commands::with_selection_options({})) {
    for (const std::string& value : arguments.list(option.name)) {
      parameters.emplace_back(option.name, value);
    }
  }
  return parameters;
}

void write_jobs(access::Context& context, commands::NamedTexts parameters, const Path& path) {
  AtomicFile file(path);
  file.write(k_byte_order_mark);
  const auto writer = output::make_table_writer(
      {.format = output::OutputFormat::csv}, [&](std::string_view text) { file.write(text); }, [](std::string_view) {});
  parameters.emplace_back("fields", k_job_fields);
  commands::run_report(context, "jobs", parameters, *writer);
  writer->finish();
  file.commit();
}

commands::Outcome write_report(access::Context& context, const commands::Arguments& arguments) {
  const Path output = arguments.value("output").value_or("-");
  if (output == "-" && arguments.has("jobs")) {
    throw CallError("--jobs writes a file beside the report, so it needs -o FILE");
  }
  const std::string ending = lower(output.extension().string());
  if (std::ranges::contains(k_other_formats, ending)) {
    throw CallError("a report is HTML or PDF, so -o cannot end in {}; use .html or .pdf", ending);
  }
  const auto chromium = ending == ".pdf" ? std::optional(find_chromium(context.environment())) : std::nullopt;
  const commands::NamedTexts parameters = selection_parameters(arguments);
  const std::string page =
      report_page({context, commands::selection_from(arguments), parameters}, arguments.value("title"));
  if (output == "-") {
    context.console().write(page);
    return commands::Outcome::success;
  }
  write_file(output, chromium ? print_to_pdf(*chromium, page, output) : page);
  context.console().message(fmt::format("Wrote {}", output.string()));
  if (arguments.has("jobs")) {
    const Path jobs = Path(output).replace_filename(output.stem().string() + "-jobs.csv");
    write_jobs(context, parameters, jobs);
    context.console().message(fmt::format("Wrote {}", jobs.string()));
  }
  return commands::Outcome::success;
}

} // namespace

commands::Command report_command() {
  return {
      .name = "report",
      .summary = "Write a period's report as one page, to mail or print",
      .details = R"(The page has a summary, usage, utilisation by class, waits, efficiency, budgets and what is
unknown. It needs no other file and no script. If FILE ends in .pdf, the page is printed by the
Chromium or Chrome on the PATH, or by the program in TRESOR_CHROMIUM.

Examples:
  tresor report --period 2025-Q1 -o report.html
  tresor report --period last-month --account chemistry --jobs -o chemistry.pdf)",
      .options = commands::with_selection_options({
          {.name = "output", .placeholder = "FILE", .help = "Write here and not to standard output", .letter = 'o'},
          {.name = "jobs", .shape = commands::Option::Shape::flag, .help = "Also write each job to FILE-jobs.csv"},
          {.name = "title", .placeholder = "TEXT", .help = "The heading"},
      }),
      .action = write_report,
  };
}

} // namespace tresor::report
