#include "commands/cli/application.hpp"

int main(int argc, char** argv) { return fp8bench::run_application(argc, argv); }
