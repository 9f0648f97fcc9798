// What the commands under `bank` share.
#pragma once

#include "bank/postings/posting.hpp"
#include "commands/command.hpp"

namespace tresor::commands {

// These work in a store that has no jobs yet.
bank::Bank open_bank(access::Context& context);
bank::Receipt post_to_bank(access::Context& context, const bank::PostingRequest& request,
                           const std::function<bank::Posting(const bank::Bank&)>& decide);

// Makes the command post what `decide` gives, and gives it --reason and --id.
Command posting_command(Command command, std::function<bank::Posting(const bank::Bank&, const Arguments&)> decide);

// Any number of projects, and the options that choose them otherwise.
std::vector<Option> with_project_options(std::vector<Option> options);
bank::ProjectFilter project_filter(const Arguments& arguments);

// --from, --to and --period, for the given thing.
std::vector<Option> with_window_options(std::vector<Option> options, std::string_view what);
Window window_from(const bank::Bank& bank, const Arguments& arguments);

} // namespace tresor::commands
