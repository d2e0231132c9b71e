// Parses the command line, runs the command, and turns errors into exit codes.
#pragma once

namespace fp8bench {

int run_application(int argc, char** argv);

}  // namespace fp8bench
