// What a terminal or ssh adds around a command's output: banners, prompts and closing messages.
#pragma once

#include <string_view>

namespace tresor::sources {

// A shell's prompt, with or without a command: "ada@login1:~$ sacct -P", "[root@head ~]#", "bash-5.1$".
bool is_prompt(std::string_view line);

// A prompt, a title or a sentence, as opposed to a record that is damaged. It errs towards false.
bool is_prose(std::string_view line);

// The length of the text without its last lines that end a session, such as a prompt or "Connection to x closed.".
// The text may start in the middle of a line, so its first line always stays.
size_t length_without_session_end(std::string_view text);

} // namespace tresor::sources
