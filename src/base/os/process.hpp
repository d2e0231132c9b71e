// This program, and the starting of others.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace fp8bench {

// The program's file, beside which its other files lie.
std::filesystem::path program_path();
// For a process that runs another executable, which has loaded the program as a library.
void set_program_path(const std::filesystem::path& path);
// What follows the program's name in its command. `run_application` sets it.
std::vector<std::string>& program_words();

// When this process exits, it runs only the exit handlers and destructors that are registered after this
// call.
void skip_earlier_exit_handlers();

// Both look `command[0]` up in PATH, and throw InputError with the cause alone if it does not start.
// What the command prints to standard output.
std::string output_of(const std::vector<std::string>& command);
// Replaces this process.
[[noreturn]] void become(const std::vector<std::string>& command);

}  // namespace fp8bench
